import numpy as np
import pytest

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary import families, weighing, windows
from e2efold.secondary.fold import debfold, family_readings
from e2efold.secondary.thermodynamics import FoldingProblem

TRNA = "GGGGCUAUAGCUCAGCUGGGAGAGCGCCUGCUUUGCACGCAGGAGGUCUGCGGUUCGAUCCCGCAUAGCUCCACCA"
LEAF = "(((((((..((((........)))).(((((.......))))).....(((((.......))))))))))))...."
"""E. coli's for alanine."""


def fold(text, **evidence):
    return debfold(RnaSequence.from_string(text), **evidence)


def antisense(letters):
    return letters[::-1].translate(str.maketrans("ACGU", "UGCA"))


def test_a_natural_member_keeps_its_familys_fold_without_doubt():
    result = fold(TRNA)
    assert (result.dot_bracket, result.family) == (LEAF, "tRNA")
    assert result.confidence > 0.95
    assert result.notes == (
        "It resembles the family tRNA, whose pairs guided the fold.",
    )


@pytest.mark.parametrize(("start", "count"), [(0, 18), (8, 20), (24, 22), (50, 25)])
def test_an_antisense_strand_opens_the_fold(start, count):
    result = fold(f"{TRNA}&{antisense(TRNA[start : start + count])}")
    last = len(TRNA) + count - 1
    duplex = {(start + k, last - k) for k in range(1, count - 1)}
    assert duplex <= set(result.pairs.pairs)
    assert result.notes[0] != fold(TRNA).notes[0]


def test_a_terminator_is_not_cut_short():
    result = fold(f"{TRNA[:72]}GAAA{antisense(TRNA[58:72])}UUUUUUU")
    assert {(58 + k, 89 - k) for k in range(14)} <= set(result.pairs.pairs)


def test_a_broken_stem_is_not_drawn_and_lowers_the_confidence():
    result = fold(TRNA[:49] + "AAA" + TRNA[52:])
    assert result.probabilities[48, 64] < 0.5 > result.probabilities[52, 60]
    assert result.confidence < 0.9
    assert "5 of those 21 are broken" in result.notes[0]


@pytest.mark.parametrize(
    ("rival", "shape", "kept"),
    [("GGCGCC", None, 4), ("GGCGCCGGC", None, 0), ("GGCGCC", np.nan, 0)],
)
def test_an_unbroken_stem_yields_only_to_a_long_rival_or_evidence(rival, shape, kept):
    letters = f"GGUUAAAA{rival}AAAA{antisense(rival)}"
    length = len(letters)
    stem = BasePairs.from_pairs(length, [(0, 12), (1, 10), (2, 9), (3, 8)])
    match = families.FamilyMatch("weak", 30, 0.9 * stem.matrix, 0, np.zeros(length))
    probed = None if shape is None else np.full(length, shape)
    problem = FoldingProblem(RnaSequence((letters,)), probed)
    assert weighing.weigh_family(match, problem, BasePairs(length)).kept == kept


def test_a_faint_match_guides_the_fold_in_doubt_and_is_not_named(monkeypatch):
    monkeypatch.setattr(families, "CLEAR_SCORE", 1000)
    result = fold(TRNA)
    assert (result.dot_bracket, result.family, result.notes) == (LEAF, None, ())
    assert fold(TRNA, method="no-families").confidence < result.confidence < 0.97


def test_probing_data_outweigh_the_family():
    shape = np.full(len(TRNA), np.nan)
    shape[26:31] = shape[38:43] = 3
    assert fold(TRNA, shape=shape).dot_bracket[26:43] == "." * 17


def test_an_alignment_does_not_break_a_far_more_stable_helix():
    stems = ("GACUG", "CAGUC", "GUCAG", "UGACC", "CUGGA")
    rest = "AAAA" + antisense("GCCGCGGCGACUGAAAA")
    rows = tuple(f"GCCGCGGC{stem}AAAA{antisense(stem)}{rest}" for stem in stems)
    result = fold(rows[0], alignment=rows)
    assert result.probabilities[10, 19] < 0.1
    assert result.probabilities[10, 32] > 0.8


def test_stating_the_familys_own_pairs_casts_no_doubt():
    assert fold(TRNA, constraints=LEAF).notes == fold(TRNA).notes


def test_a_very_long_rna_is_weighed_around_its_family(monkeypatch):
    for module in (windows, weighing):
        monkeypatch.setattr(module, "WINDOW", 160)
    monkeypatch.setattr(windows, "LONGEST_WHOLE", 200)
    result = fold("A" * 170 + TRNA + "A" * 20)
    assert result.family == "tRNA"
    assert result.pairs == BasePairs.from_dot_bracket("." * 170 + LEAF + "." * 20)


def test_only_a_family_in_doubt_has_readings():
    assert family_readings(RnaSequence.from_string(TRNA)) == ()
    mutant = TRNA[:26] + "GGGAC" + TRNA[31:]  # breaks most of the anticodon stem
    hedged, sequence = fold(mutant).probabilities, RnaSequence.from_string(mutant)
    for reading in family_readings(sequence) or [hedged]:
        assert reading[48, 64] > max(0.95, hedged[48, 64])
