import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import e2efold
from e2efold.errors import InputError
from e2efold.molecule.pairs import CAN_PAIR, UNPAIRED, BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.fold import METHODS, debfold

TRNA = "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA"
LEAF = "(((((((..((((........)))).(((((.......))))).....(((((.......))))))))))))...."
SWITCH = "GGCAGCAAAAGCUGCCAAAAGGCAGC"
"""Its middle pairs with either end."""


def fold(text, **evidence):
    return debfold(RnaSequence.from_string(text), **evidence)


@pytest.mark.parametrize("method", METHODS)
def test_yeast_trna_phe_is_a_cloverleaf(method):
    assert fold(TRNA, method=method).dot_bracket == LEAF


def test_a_family_is_found_inside_a_longer_rna_and_named():
    result = fold("AUAACAUUAACAAU" + TRNA + "AACAUAAACAAU")
    assert result.family == "tRNA"
    assert "tRNA" in result.notes[0]
    leaf = BasePairs.from_dot_bracket(LEAF).indices + 14
    assert (result.probabilities[tuple(leaf.T)] > 0.8).all()
    assert fold(TRNA, method="no-families").family is None


def test_shuffled_rnas_belong_to_no_family():
    random = np.random.default_rng(0)
    shuffled = ("".join(random.permutation(list(TRNA))) for _ in range(20))
    assert not any(fold(text).family for text in shuffled)


def test_two_strands_pair_with_each_other():
    assert fold("GGCAUCGAC&GUCGAUGCC").dot_bracket == "(((((((((&)))))))))"


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text("ACGUN", min_size=1, max_size=40), min_size=1, max_size=3))
def test_any_rna_gets_consistent_probabilities(chains):
    result = fold("&".join(chains))
    codes, probabilities = result.sequence.codes, result.probabilities
    np.testing.assert_allclose(probabilities, probabilities.T, atol=1e-6)
    assert probabilities.min() >= 0
    assert probabilities.sum(axis=1).max() < 1.001
    assert not probabilities[~CAN_PAIR[codes][:, codes]].any()
    assert all(probabilities[pair] > 0.15 for pair in result.pairs.pairs)
    assert 0 <= result.confidence <= 1.001


@pytest.mark.parametrize(
    ("reactive", "expected"),
    [
        (slice(20, 26), "((((((....)))))).........."),
        (slice(0, 6), "..........((((((....))))))"),
    ],
)
def test_shape_data_choose_between_two_folds(reactive, expected):
    shape = np.full(len(SWITCH), np.nan)
    shape[reactive] = 2.5
    assert fold(SWITCH, shape=shape).dot_bracket == expected


def test_covariation_chooses_between_two_folds():
    def homolog(stem):
        return stem[::-1].translate(str.maketrans("ACGU", "UGCA")) + "AAAA" + stem

    stems = ("GCGUCC", "CGACGG", "GUCGAG", "CCUAGC", "GAGCUC")
    late = tuple(SWITCH[:10] + homolog(stem) for stem in stems)
    early = tuple(homolog(stem) + SWITCH[16:] for stem in stems)
    assert fold(SWITCH, alignment=early).dot_bracket == "((((((....)))))).........."
    assert fold(SWITCH, alignment=late).dot_bracket == "..........((((((....))))))"


def test_covariation_reveals_a_pseudoknot():
    random = np.random.default_rng(0)

    def homolog():
        first, second = ("".join(random.choice(list("GGCCAU"), n)) for n in (7, 5))
        ends = [
            s[::-1].translate(str.maketrans("ACGU", "UGCA")) for s in (first, second)
        ]
        return f"{first}AA{second}A{ends[0]}AAAAAA{ends[1]}A"

    rows = tuple(homolog() for _ in range(12))
    found = fold(rows[0], alignment=rows)
    assert found.dot_bracket == "(((((((..[[[[[.)))))))......]]]]]."


def test_an_alignment_of_copies_changes_nothing_and_says_so():
    result = fold(SWITCH, alignment=(SWITCH,) * 3)
    np.testing.assert_array_equal(result.probabilities, fold(SWITCH).probabilities)
    assert "no effect" in result.notes[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("text", "marks"),
    [
        (TRNA, "xxx" + "." * 73),
        (TRNA, "." * 33 + "|||" + "." * 40),
        (TRNA, "." * 17 + "((" + "." * 54 + "))."),
        (SWITCH, "(..............)...xxxxxxx"),
        ("GGCGCAGUGGGCUAGCGCCACUCAAAAGGCCCAU", "(((((..[[[[[[.)))))........]]]]]]."),
        ("GGG" + "A" * 40 + "GGGAAAACCCCCC", "(((" + "." * 40 + "(((....))))))"),
        ("GAC&GUC", "..(&).."),
    ],
)
def test_constraints_hold(text, marks, method):
    result = fold(text, constraints=marks, method=method)
    forced = BasePairs.from_dot_bracket(marks.replace("x", ".").replace("|", "."))
    assert set(forced.pairs) <= set(result.pairs.pairs)
    assert all(result.probabilities[pair] == 1 for pair in forced.pairs)
    for mark, partner in zip(
        marks.replace("&", ""), result.pairs.partners, strict=True
    ):
        assert mark == "." or (mark == "x") == (partner == UNPAIRED)


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ("(...).....", "G at position 1 with A at position 5"),
        ("...(..)...", "position 4 with C at position 7; a hairpin loop"),
        ("((.....)..", "position 1 is never closed"),
        ("(......)", "ends at position 8, but the sequence has 10 nt"),
        ("....|.....", "partner for position 5"),
        ("||||..xx..", "partner for position"),
        ("..?.......", "position 3"),
    ],
)
def test_impossible_constraints_name_the_position(marks, message):
    with pytest.raises(InputError, match=message):
        fold("GGGGAACCCC", constraints=marks)


def test_what_cannot_be_used_is_refused():
    with pytest.raises(InputError, match="limit is 5,000"):
        fold("A" * 5001)
    with pytest.raises(InputError, match="ends at position 3"):
        fold(SWITCH, shape=np.ones(3))
    with pytest.raises(InputError, match="no SHAPE data"):
        fold(SWITCH, shape=np.ones(len(SWITCH)), method="paper")
    with pytest.raises(InputError, match="must be one of"):
        fold(SWITCH, method="fastest")


def test_past_the_papers_length_it_still_works():
    result = fold("A" * 270 + TRNA + "A" * 270)
    leaf = BasePairs.from_dot_bracket("." * 270 + LEAF + "." * 270)
    assert set(leaf.pairs) <= set(result.pairs.pairs)
    assert "600 nt" in result.notes[-1]


def test_the_result_survives_pickling():
    result = e2efold.debfold(f">phe\n{TRNA}")
    assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()


def test_folding_does_not_import_torch():
    code = (
        f"import e2efold, sys; e2efold.debfold('{TRNA}'); exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
