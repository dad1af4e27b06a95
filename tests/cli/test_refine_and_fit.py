import json
from dataclasses import replace

import pytest
from complexes import METHYLATED, changed, crystal, records
from made_up import HAIRPIN, folded, map_of, shaken, tumbled, write_map

from e2efold.cryoem.handover import restraint_files
from e2efold.formats.structures import read_structure, write_structure
from e2efold.molecule.structure import ResidueId
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.chemistry import chemistry_faults
from e2efold.scoring.superposition import rmsd


@pytest.fixture
def e2efold(shell, tmp_path, short_search):
    """Run the program beside a rough model and a map."""
    write_structure(shaken(folded(*HAIRPIN), 0.3), "rough.pdb")
    write_map(tmp_path / "map.mrc", map_of(tumbled(folded(*HAIRPIN))), axes=(2, 0, 1))
    return lambda line: shell(*line.split())


def test_refine(e2efold):
    status, out, _ = e2efold("refine rough.pdb -o valid.cif")
    assert status == 0
    assert "bad bond length" in out
    assert chemistry_faults(read_structure("valid.cif")) == []
    _, out, _ = e2efold("refine valid.cif -o again.pdb --no-minimize --json")
    assert json.loads(out)["faults_mended"] == []


@pytest.mark.parametrize("part", ["A", "A:10-18"])
def test_refine_keeps_all_else(e2efold, tmp_path, part):
    (tmp_path / "crystal.cif").write_text(before := crystal())
    status, _, err = e2efold(f"refine crystal.cif --chain {part} -o valid.cif")
    assert status == 0, err
    after = (tmp_path / "valid.cif").read_text()
    moved = range(1, 31) if part == "A" else range(10, 19)
    assert changed(before, after) <= {("A", number, "") for number in moved}
    assert ("OMC", "CM2") in {atom[:2] for atom in records(after)["A", METHYLATED, ""]}
    assert read_structure("valid.cif").bonded.all()


def test_a_range_is_mended_with_its_joints(e2efold):
    hairpin = folded(*HAIRPIN)
    atoms = hairpin.coordinates.copy()
    atoms[9:18] = shaken(hairpin, 0.3).coordinates[9:18]
    write_structure(replace(hairpin, coordinates=atoms), "part.cif")
    assert e2efold("refine part.cif --chain A:9-19 -o valid.cif").status == 0
    assert chemistry_faults(read_structure("valid.cif")) == []


def test_fit_carries_all_else_along(e2efold, tmp_path):
    (tmp_path / "crystal.cif").write_text(crystal())
    line = "fit crystal.cif --map map.mrc --resolution 6 --no-minimize -o fit.cif"
    status, _, err = e2efold(line)
    assert status == 0
    assert "carried along" in err
    assert (
        records((tmp_path / "fit.cif").read_text()).keys() == records(crystal()).keys()
    )


def test_fit(e2efold, tmp_path):
    line = (
        "fit rough.pdb --map map.mrc --resolution 6 --no-minimize --json -o out/a.pdb"
    )
    status, out, _ = e2efold(line)
    assert status == 0
    assert json.loads(out)["map_fit"]["correlation"] > 0.9
    truth = tumbled(folded(*HAIRPIN))
    assert rmsd(read_structure("out/a.pdb").coordinates, truth.coordinates) < 1.0
    names = {"a.pdb", "a.json", "a.phenix.eff", "a.coot.txt", "a.isolde.cxc"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == names


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("refine rough.pdb -o ./rough.pdb", "would replace an input"),
        ("refine rough.pdb -o a.xyz", "must end in .cif or .pdb"),
        ("refine absent.pdb -o a.cif", "Cannot read absent.pdb"),
        ("fit rough.pdb --map map.mrc -o a.cif", "needs its resolution"),
        ("fit rough.pdb --map rough.pdb --resolution 6 -o a.cif", "not a whole MRC"),
        ("fit rough.pdb --map absent.mrc --resolution 6 -o a.cif", "no such file"),
        ("fit rough.pdb --map map.mrc --resolution 6 -o rough.pdb", "would replace"),
    ],
)
def test_mistakes_get_one_sentence_and_no_file(e2efold, tmp_path, line, message):
    status, out, err = e2efold(line)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert {path.name for path in tmp_path.iterdir()} == {"rough.pdb", "map.mrc"}


def test_restraints_name_each_hydrogen_bond():
    hairpin = folded(*HAIRPIN)
    files = restraint_files(hairpin, find_base_pairs(hairpin))
    assert files[".phenix.eff"].count("saenger_class = 19") == 8
    assert files[".phenix.eff"].count("saenger_class = 20") == 3
    assert files[".coot.txt"].count("exte dist") == 8 * 3 + 3 * 2
    assert "sel & /A:24@N1 | sel & /A:3@N3 2.8 3.0" in files[".isolde.cxc"]


def test_a_chain_name_never_becomes_a_command():
    hairpin = folded(*HAIRPIN)
    ids = tuple(ResidueId("A;exit", k) for k in range(len(hairpin)))
    files = restraint_files(replace(hairpin, residue_ids=ids), find_base_pairs(hairpin))
    assert not any("exit" in text for text in files.values())
