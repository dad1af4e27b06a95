"""`e2efold dataset`, against an archive on this computer."""

import gzip
import json

import gemmi
import numpy as np
import pytest
from loopback import serve
from made_up import DUPLEX, HAIRPIN, folded

from e2efold.cli import e2efold_app, run
from e2efold.cli.dataset import Split
from e2efold.formats.pdb_entries import Member, members
from e2efold.formats.structures import cif_text, pdb_text
from e2efold.formats.text import read_table
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.templates.library import build_library, structure_files
from e2efold.training import dataset

SHORT = "GGACUUCGGUCC", "((((....))))"
OTHER = "CAUAUGAGAGAUCAUAUG", "((((((......))))))"
CATALOGUE = [
    Member("1TRN_1", "1TRN", "B", "train", "", ""),
    Member("2RIB_1", "2RIB", "Z", "train", "", ""),
    Member("9OLD_1", "9OLD", "A", "train", "", ""),
    Member("3VAL_1", "3VAL", "Z", "valid", "", "known"),
    Member("PZ0", "4TST", "A,B", "test", "puzzles", "new"),
    Member("5AMB_1", "5AMB", "", "test", "nr", "new"),
    Member("6LNG_1", "6LNG", "A", "long", "", ""),
    Member("7CPX", "7CPX", "A", "complexes_train", "", ""),
]
PROTEIN_AND_WATER = (
    "ATOM    900  CA  GLY P   1      50.000  50.000  50.000  1.00  0.00           C\n"
    "HETATM  901  O   HOH W   1      60.000  50.000  50.000  1.00  0.00           O\n"
)


def apart(*rnas):
    """One entry with several RNAs that do not touch."""
    parts = [folded(*rna) for rna in rnas]
    sequence = RnaSequence(tuple(part.sequence.letters for part in parts))
    atoms = [part.coordinates + 100 * k for k, part in enumerate(parts)]
    return cif_text(Structure.from_coordinates(sequence, np.concatenate(atoms)))


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.setenv("E2EFOLD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(dataset, "members", lambda: CATALOGUE)
    bound = gemmi.read_pdb_string(PROTEIN_AND_WATER + pdb_text(folded(*OTHER)))
    bound.setup_entities()
    texts = {
        "1trn": apart(SHORT, OTHER),
        "2rib": apart(SHORT, HAIRPIN),
        "3val": apart(SHORT, SHORT),
        "4tst": cif_text(folded(*DUPLEX)),
        "5amb": apart(HAIRPIN, OTHER),
        "6lng": apart(HAIRPIN),
        "7cpx": bound.make_mmcif_document().as_string(),
    }
    files = {
        f"/{k[1:3]}/{k}.cif.gz": gzip.compress(v.encode()) for k, v in texts.items()
    }
    with serve(files) as server:
        yield server


@pytest.fixture
def shell(capsys):
    def shell(*arguments):
        with pytest.raises(SystemExit) as ending:
            run(e2efold_app(), list(map(str, arguments)))
        return ending.value.code, *capsys.readouterr()

    return shell


def test_the_folder_holds_the_right_chains_and_serves_its_readers(
    archive, shell, tmp_path
):
    data = tmp_path / "data"
    status, _, notes = shell("dataset", data, "--archive", archive.url)
    assert status == 0
    rows = read_table(data / "index.tsv")
    assert [(row["split"], row["sequence"]) for row in rows] == [
        ("valid", SHORT[0]),
        ("test", DUPLEX[0]),
        ("train", OTHER[0]),
        ("train", HAIRPIN[0]),
    ]
    for said in ("9old", "5AMB_1 is left out", "each RNA is taken", "too like a held"):
        assert said in notes
    library = build_library(structure_files(data / "train"), pytest.fail)
    assert library.sequences == [OTHER[0], HAIRPIN[0]]

    status, scores, _ = shell("benchmark", data, "--raw", "--json")
    means = json.loads(scores)["means"]
    assert (status, [mean["fold"] for mean in means]) == (0, ["all", "known"])
    assert means[0]["lddt"] > 0.5


def test_a_complex_keeps_its_protein(archive, shell, tmp_path):
    splits = ["--split", "long", "--split", "complexes_train"]
    assert shell("dataset", tmp_path / "d", *splits, "--archive", archive.url)[0] == 0
    files = [row["file"] for row in read_table(tmp_path / "d" / "index.tsv")]
    assert files == ["long/6LNG_1.cif.gz", "complexes_train/7CPX.cif.gz"]
    model = gemmi.read_structure(str(tmp_path / "d" / files[1]))[0]
    assert {residue.name for chain in model for residue in chain} == {*"ACGU", "GLY"}


def test_a_failed_run_can_be_repeated_and_a_finished_one_is_kept(
    archive, shell, tmp_path
):
    command = ["dataset", tmp_path / "d", "--split", "valid", "--archive"]
    assert shell(*command, f"{archive.url}/nothing")[0] == 1
    assert shell(*command, archive.url)[0] == 0
    status, _, message = shell(*command, archive.url)
    assert (status, "not empty" in message) == (1, True)


def test_every_packaged_split_can_be_asked_for():
    assert {member.split for member in members()} == set(Split)
