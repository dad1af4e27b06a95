import re
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded

from e2efold.errors import InputError
from e2efold.formats.modelcif import modelcif_text
from e2efold.formats.sequences import read_record, read_records
from e2efold.formats.structures import (
    cif_text,
    parse_structure,
    pdb_text,
    read_structure,
    write_structure,
)
from e2efold.molecule.nucleotides import C1, GLYCOSIDIC_N
from e2efold.molecule.structure import ResidueId


@pytest.fixture
def hairpin():
    return folded(*HAIRPIN)


def assert_same(read, structure):
    assert read.sequence == structure.sequence
    np.testing.assert_allclose(read.coordinates, structure.coordinates, atol=1e-3)


def atom_lines(structure):
    return [x for x in pdb_text(structure).splitlines() if x.startswith("ATOM")]


def as_chain(lines, name, shift=0.0):
    return [
        f"{x[:21]}{name}{x[22:30]}{float(x[30:38]) + shift:8.3f}{x[38:]}" for x in lines
    ]


def renamed(lines, number, name, atoms=None):
    """Give one residue, and maybe its atoms, other names."""
    atoms = atoms or {}
    return [
        f"HETATM{x[6:13]}{atoms.get(x[13:16].strip(), x[13:16]):3} {name}{x[20:]}"
        if int(x[22:26]) == number
        else x
        for x in lines
    ]


@pytest.mark.parametrize("name", ["a.cif", "a.pdb", "a.cif.gz", "A.PDB"])
def test_round_trip(tmp_path, name):
    duplex = folded(*DUPLEX)
    ids = [ResidueId("X", n - 3) for n in range(12)]
    ids += [ResidueId("b", 7, code) for code in ["", *"ABCDEFGHIJK"]]
    duplex = replace(duplex, residue_ids=tuple(ids), b_factors=np.arange(24.0))
    write_structure(duplex, tmp_path / name)
    read = read_structure(tmp_path / name)
    assert_same(read, duplex)
    assert read.residue_ids == duplex.residue_ids
    assert list(read.b_factors) == list(range(24))


@pytest.mark.parametrize(
    "edit",
    [
        lambda x: x.replace("'", "*").replace("OP1", "O1P").replace("OP2", "O2P"),
        lambda x: (
            x[:17] + {"A": "ADE", "C": "CYT", "G": "GUA", "U": "URA"}[x[19]] + x[20:]
        ),
        lambda x: f"{x[:17]} R{x[19:]}",
        lambda x: f"{x[:21]} {x[22:]}",
        lambda x: x[:54],
        lambda x: x + "\r",
    ],
    ids=["old atoms", "CHARMM", "AMBER", "no chain", "short lines", "CRLF"],
)
def test_dialects_of_pdb(hairpin, edit):
    text = "\n".join(map(edit, atom_lines(hairpin)))
    assert_same(parse_structure(text), hairpin)
    assert read_record(text).notes == ()


@pytest.mark.parametrize("name", [" ", "A"])
@pytest.mark.parametrize(("between", "offset"), [([], 0), (["TER"], 0), (["TER"], 12)])
def test_strands_that_share_a_chain_name(name, between, offset):
    duplex = folded(*DUPLEX)
    first, second = (atom_lines(duplex.select(np.arange(k, k + 12))) for k in (0, 12))
    second = [f"{x[:22]}{int(x[22:26]) + offset:4}{x[26:]}" for x in second]
    text = "\n".join([*as_chain(first, name), *between, *as_chain(second, name)])
    assert_same(parse_structure(text), duplex)


@pytest.mark.parametrize("missing", [0, 2])
def test_a_ter_record_at_a_bond_or_a_gap_ends_no_strand(hairpin, missing):
    before, after = np.arange(12), np.arange(12 + missing, 30)
    lines = atom_lines(hairpin.select(before)), atom_lines(hairpin.select(after))
    read = parse_structure("\n".join([*lines[0], "TER", *lines[1]]))
    assert_same(read, hairpin.select(np.r_[before, after]))


def test_first_model_and_first_alternate_location(hairpin):
    lines = atom_lines(hairpin)
    elsewhere = as_chain(lines, "A", 9.0)
    both = [
        f"{x[:16]}{code}{x[17:]}"
        for pair in zip(lines, elsewhere, strict=True)
        for x, code in zip(pair, "AB", strict=True)
    ]
    models = ["MODEL        1", *both, "ENDMDL", "MODEL        2", *elsewhere, "ENDMDL"]
    assert_same(parse_structure("\n".join(models)), hairpin)


@pytest.mark.parametrize("number", [1, 3, 4, 12, 30])
def test_an_unheard_of_residue_is_known_by_its_rings(hairpin, number):
    """Even when its base's atoms have no conventional name."""
    atoms = {f"{e}{k}": f"{e}{k}X" for e in "CNO" for k in range(1, 10)}
    text = "\n".join(renamed(atom_lines(hairpin), number, "Q7Z", atoms))
    assert_same(parse_structure(text), hairpin)
    assert f"Q7Z {number} as {HAIRPIN[0][number - 1]}" in read_record(text).notes[0]


@pytest.mark.parametrize("name", ["PSU", "  U"])
def test_pseudouridine_lies_as_uridine_does(hairpin, name):
    """Its ring is turned over: C5 is bonded to the sugar."""
    swaps = {"N1": "C5", "C5": "N1", "C2": "C4", "C4": "C2", "O2": "O4", "O4": "O2"}
    lines = renamed(atom_lines(hairpin), 12, name, swaps)
    assert_same(parse_structure("\n".join(x[:66] for x in lines)), hairpin)


def test_free_ligands_and_dna_are_left_out(hairpin):
    lines = atom_lines(hairpin)
    first = renamed([x for x in lines if int(x[22:26]) == 1], 1, "GTP")
    ligand = [f"{x[:22]} 101{x[26:]}" for x in as_chain(first, "A", 40.0)]
    dna = [f"{x[:18]}D{x[19:]}" for x in as_chain(lines, "D", 80.0) if "O2'" not in x]
    for end in (["TER"], []):
        assert_same(parse_structure("\n".join([*lines, *end, *ligand, *dna])), hairpin)
    with pytest.raises(InputError, match="no RNA chain"):
        parse_structure("\n".join(dna))


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("B", "GGCAUCGAUGCC"),
        ("A:3-6", "CAUC"),
        ("/A:2", "G"),
        ("A:1-2, B:11-99", "GG&CC"),
    ],
)
def test_selection(selection, expected):
    text = cif_text(folded(*DUPLEX))
    assert str(parse_structure(text, selection).sequence) == expected


@pytest.mark.parametrize(
    ("selection", "message"),
    [("C", "it has A, B"), ("A:40-50", "1 to 12"), ("A:x", "not a selection")],
)
def test_a_wrong_selection_says_what_there_is(selection, message):
    with pytest.raises(InputError, match=message):
        parse_structure(cif_text(folded(*DUPLEX)), selection)


@pytest.mark.parametrize("as_text", [cif_text, pdb_text])
def test_unmodelled_residues_come_from_the_full_sequence(hairpin, as_text):
    coordinates = hairpin.coordinates.copy()
    coordinates[[0, 12, 13, 28, 29]] = np.nan
    text = as_text(replace(hairpin, coordinates=coordinates))
    assert len(parse_structure(text)) == 25
    record = read_record(text)
    assert (record.sequence, record.residue_ids) == (
        hairpin.sequence,
        hairpin.residue_ids,
    )
    assert "5 nt" in record.notes[0]


def test_a_gap_of_unknown_bases_is_reported(hairpin):
    lines = [x for x in atom_lines(hairpin) if int(x[22:26]) not in (13, 14)]
    assert "broken after A:12" in read_record("\n".join(lines)).notes[0]


def test_two_pieces_of_a_chain_are_folded_as_two_strands(hairpin):
    record = read_record(cif_text(hairpin), "A:1-8,A:19-26")
    assert str(record.sequence) == "GGCAGCCA&UGGCUGCC"
    assert [record.residue_ids[i][:2] for i in (7, 8)] == [("A", 8), ("B", 19)]


def test_paired_chains_are_one_job_and_copies_are_folded_once(hairpin):
    lines = atom_lines(hairpin)
    text = "\n".join(
        [
            *atom_lines(folded(*DUPLEX)),
            *as_chain(lines, "C", 60),
            *as_chain(lines, "D", 120),
        ]
    )
    duplex, single = read_records(text)
    assert (duplex.name, str(duplex.sequence)) == ("rna_AB", DUPLEX[0])
    assert (single.name, single.sequence) == ("rna_C", hairpin.sequence)
    assert "chain D" in single.notes[0]


def test_a_long_chain_name_needs_mmcif(hairpin):
    ids = tuple(residue._replace(chain="AAA") for residue in hairpin.residue_ids)
    assert (
        parse_structure(cif_text(replace(hairpin, residue_ids=ids))).residue_ids == ids
    )
    with pytest.raises(InputError, match="AAA"):
        pdb_text(replace(hairpin, residue_ids=ids))


@pytest.mark.parametrize("text", ["", "hello", "data_x\nloop_\n_atom_site.id\n'1\n"])
def test_what_is_no_structure(text):
    with pytest.raises(InputError, match="PDB or mmCIF"):
        parse_structure(text)


@pytest.mark.parametrize("name", ["a b;'\"<i>\n#", "тРНК", ""])
def test_modelcif_has_plddt_for_every_residue(name):
    duplex = replace(folded(*DUPLEX), b_factors=np.linspace(0, 100, 24))
    text = modelcif_text(duplex, name, "1.0", "my 'own'\nmodel")
    assert text.isascii()
    assert_same(parse_structure(text), duplex)
    block = gemmi.cif.read_string(text).sole_block()
    local = block.get_mmcif_category("_ma_qa_metric_local.")
    assert local["label_asym_id"] == ["A"] * 12 + ["B"] * 12
    assert local["label_seq_id"] == [str(n) for n in range(1, 13)] * 2
    assert list(map(float, local["metric_value"])) == list(duplex.b_factors.round(2))
    assert block.find_values("_ma_qa_metric_global.metric_value")[0] == "50.00"


@pytest.mark.parametrize(
    ("name", "modelled", "length"),
    [
        ("1EHZ.cif", 76, 76),
        ("1EHZ.pdb", 76, 76),
        ("1OSW.pdb", 22, 23),
        ("1A9N.cif", 48, 24),
        ("4QLN.pdb", 117, 125),
        ("1SER.cif", 65, 94),
        ("3ADD.cif", 176, 92),
        ("5K7C.pdb", 58, 58),
        ("7YR7.cif", 118, 118),
    ],
)
def test_unedited_entries(data, name, modelled, length):
    path = data / "rna3d" / "natives_raw" / f"{name}.gz"
    structure, record = read_structure(path), read_record(path)
    assert (len(structure), len(record.sequence)) == (modelled, length)
    assert re.fullmatch("[ACGU&]+", str(record.sequence))
    assert len(set(record.residue_ids)) == length
    bonds = structure.coordinates[:, C1] - structure.coordinates[:, GLYCOSIDIC_N]
    assert np.nanmax(np.linalg.norm(bonds, axis=-1)) < 1.6
