"""What `pairs` states holds in the model, or the report names what does not."""

import pytest
from made_up import DUPLEX, HAIRPIN, folded

import e2efold
from e2efold.formats.sequences import read_record
from e2efold.formats.structures import write_structure
from e2efold.prediction.report import evidence_fields
from e2efold.prediction.stated_pairs import StatedPairs
from e2efold.scoring.chemistry import chemistry_faults

RNA = "GCGUCACGGAAACGUGACGC"


def predict(source=RNA, **options):
    return e2efold.predict(source, minimize=False, templates="none", **options)


@pytest.mark.parametrize(
    "marks",
    ["xx((((((....))))))xx", "(((x((((....)))).)))", "x" * 20, "..xx" + "." * 16],
)
def test_x_keeps_a_base_unpaired(marks):
    prediction = predict(pairs=marks)
    formed = prediction.best.dot_bracket
    assert {formed[k] for k, mark in enumerate(marks) if mark == "x"} == {"."}
    assert prediction.best.missing_pairs == ()
    assert chemistry_faults(prediction.structure) == []


def test_x_under_a_records_sequence():
    record = read_record(f">a\n{RNA}\nxxxxxx((....))xxxxxx\n")
    assert (len(record.unpaired), len(record.pairs.pairs)) == (12, 2)
    assert read_record(f">a\n{RNA}\n{'x' * 20}\n").unpaired == tuple(range(20))


def test_dots_are_free_and_the_added_pairs_are_counted():
    free = predict(pairs="." * 20)
    assert free.best.pair_agreement is None
    assert "given pairs" not in " ".join(free.notes)
    assert len(free.pairs.pairs) == 8

    part = predict(pairs="..((((((....))))))..")
    rows = dict(evidence_fields(part.to_dict()))
    assert rows["Given pairs"] == "100% formed, and 2 added"


def test_a_pair_that_does_not_form_is_named():
    notes = predict(pairs="(((((((((..)))))))))").notes
    assert "The model lacks these given pairs: A:9-A:12." in notes


def test_pairs_from_a_structure_of_a_mutant(tmp_path):
    write_structure(folded(*HAIRPIN), tmp_path / "known.pdb")
    mutant = "AA" + HAIRPIN[0][:4] + "A" + HAIRPIN[0][5:]
    stated = StatedPairs.read(tmp_path / "known.pdb", read_record(mutant))
    assert stated.marks == "..((((.((((((....)))))).))))...."
    assert "1 more cannot form" in stated.notes[0]


@pytest.mark.parametrize("order", [1, -1])
def test_pairs_with_a_record_for_each_strand(order, tmp_path):
    first, second = ("GGCAGC", "((((.."), ("AAUGCC", "..))))")
    text = "".join(
        f">strand_{k}\n{a}\n{b}\n" for k, (a, b) in enumerate((first, second))
    )
    other = f">other\n{DUPLEX[0]}\n{DUPLEX[1]}\n"
    (tmp_path / "pairs.dbn").write_text("".join([text, other][::order]))
    stated = StatedPairs.read(tmp_path / "pairs.dbn", read_record("GGCAGC&AAUGCC"))
    assert stated.marks == "((((....))))"


def test_raw_cannot_honour_x():
    with pytest.raises(e2efold.InputError, match="Only refinement"):
        predict(pairs="x" * 20, raw=True)
