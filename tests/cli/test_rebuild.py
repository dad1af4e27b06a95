"""`rebuild` and `--restraints`, as the shell and Python offer them."""

import json

import pytest
from complexes import changed, crystal
from made_up import HAIRPIN

import e2efold
from e2efold.molecule.restraints import AtomId, Restraint
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import default_residue_ids
from e2efold.prediction.copies import copied_ids, copied_ranges
from e2efold.prediction.ranges import read_ranges


def test_a_loop_is_rebuilt_under_a_restraint(shell, tmp_path):
    (tmp_path / "model.cif").write_text(before := crystal())
    (tmp_path / "known.txt").write_text("first second min max\nA:12 A:15 0 14\n")
    line = "rebuild model.cif --residues A:12-15 --restraints known.txt -o new.cif"
    status, out, _ = shell(*line.split())
    assert status == 0
    assert "4 nt: A:12-15" in out
    assert "1 of 1 met" in out
    after = (tmp_path / "new.cif").read_text()
    assert {key[1] for key in changed(before, after)} == set(range(11, 17))
    again = e2efold.rebuild("model.cif", "A:12-15", restraints="known.txt")
    assert again.text() == after
    assert e2efold.inspect(again).dot_bracket == HAIRPIN[1]


def test_predict_reports_its_restraints(shell, tmp_path):
    (tmp_path / "known.txt").write_text("1 12 0 12\n")
    line = "predict GGGCGAAAGCCC --restraints known.txt --no-minimize -o a.cif"
    status, out, _ = shell(*line.split())
    assert status == 0
    assert "1 of 1 met" in out
    saved = json.loads((tmp_path / "a.json").read_text())
    assert saved["restraints"]["all"][0]["distance"] < 13
    assert saved["provenance"]["options"]["restraints"] == str(tmp_path / "known.txt")


def test_each_copy_has_its_own_restraints():
    sequence = RnaSequence(("GGGAAACCC",))
    ids = default_residue_ids(sequence)
    ranges = read_ranges(
        [Restraint(AtomId(None, 1), AtomId(None, 9), 0, 12)], sequence, ids
    )
    both = copied_ranges(ranges, copied_ids(ids, 2), 2)
    assert both.residues.tolist() == [[0, 8], [9, 17]]
    assert str(both.stated[1].second) == "B:9@C1'"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rebuild model.cif --residues A:90-99 -o new.cif", "A:90-99"),
        ("rebuild model.cif --residues A:12 -o model.cif", "would replace an input"),
        ("rebuild model.cif -o new.cif", "lists no residue that it does not model"),
        ("predict GGGAAACCC --restraints absent.txt -o new.cif", "absent.txt"),
        ("predict GGGAAACCC --restraints absent.txt --raw", "obeys no restraints"),
    ],
)
def test_mistakes_get_one_sentence_and_no_file(shell, tmp_path, line, message):
    (tmp_path / "model.cif").write_text(crystal())
    status, out, err = shell(*line.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["model.cif"]
