import json

import pytest
from made_up import DUPLEX, folded, tumbled

from e2efold.formats.structures import write_structure


@pytest.fixture(autouse=True)
def files(tmp_path):
    write_structure(folded(*DUPLEX), tmp_path / "model.cif")
    write_structure(tumbled(folded(*DUPLEX)), tmp_path / "native.pdb.gz")


def test_report(shell):
    status, out, err = shell("compare", "model.cif", "native.pdb.gz")
    assert (status, err) == (0, "")
    assert "24 of 24 residues" in out
    assert "RMSD        0.00 Å" in out


def test_json_of_a_selection(shell):
    parts = "--chain", "B:1-9", "--native-chain", "B"
    scores = json.loads(
        shell("compare", "model.cif", "native.pdb.gz", *parts, "--json").out
    )
    assert {"rmsd", "rmsd_all_atom", "lddt", "inf", "clashscore"} < scores.keys()
    assert (scores["n_residues"], scores["tm_score"]) == (9, 0.75)


def test_a_missing_file(shell):
    assert shell("compare", "model.cif", "absent.pdb") == (
        1,
        "",
        "Error: Cannot read absent.pdb: no such file or directory.\n",
    )


def test_the_diagram_of_pairs(shell, tmp_path):
    assert shell("compare", "model.cif", "native.pdb.gz", "-o", "a.svg").status == 0
    assert "12 in both" in (tmp_path / "a.svg").read_text("utf-8")
    status, _, err = shell("compare", "model.cif", "native.pdb.gz", "-o", "model.cif")
    assert (status, err) == (1, "Error: model.cif must end in .svg.\n")
