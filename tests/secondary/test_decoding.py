from itertools import combinations

import numpy as np
import pytest

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.scoring.metrics import pair_scores
from e2efold.secondary.decoding import alternatives, best_nested, decode, expected_f1
from e2efold.secondary.votes import probknot


def matrix(dot_bracket):
    return BasePairs.from_dot_bracket(dot_bracket).matrix


def is_nested(pairs):
    return all(
        len({a, b, c, d}) == 4 and not (a < c < b < d or c < a < d < b)
        for (a, b), (c, d) in combinations(pairs, 2)
    )


@pytest.mark.parametrize("seed", range(20))
def test_best_nested_matches_brute_force(seed):
    random = np.random.default_rng(seed)
    pairs = {tuple(sorted(random.choice(12, 2, replace=False))) for _ in range(9)}
    gains = {pair: random.normal(0.5, 1) for pair in pairs}
    subsets = (s for n in range(7) for s in combinations(pairs, n) if is_nested(s))
    best = max(sum(map(gains.get, subset)) for subset in subsets)
    found = best_nested(*np.array(list(gains)).T, np.array(list(gains.values())))
    assert is_nested(found)
    assert sum(map(gains.get, found)) == pytest.approx(best)


@pytest.mark.parametrize("decoder", [decode, probknot])
def test_a_confident_pseudoknot_is_kept(decoder):
    knot = "((((..[[[..))))..]]]"
    assert decoder(0.9 * matrix(knot)).dot_bracket() == knot


def test_unlikely_pairs_are_left_out():
    assert decode(0.1 * matrix("((((....))))")).pairs == ()


def test_expected_f1_is_f1_when_the_truth_is_certain():
    guess, truth = map(BasePairs.from_dot_bracket, ("(((......)))", ".(((....)))."))
    assert expected_f1(guess, truth.matrix) == pair_scores(guess, truth).f1


def test_alternatives_find_the_rival_fold_and_repeat():
    first, second = "((((....))))........", "........((((....))))"
    probabilities = 0.7 * matrix(first) + 0.25 * matrix(second)
    sequence = RnaSequence(("GGGGAAAACCCCAAAAGGGG",))
    found = alternatives(sequence, probabilities, 4, seed=1)
    assert [pairs.dot_bracket() for pairs in found] == [first, second]
    assert alternatives(sequence, probabilities, 4, seed=1) == found
    assert alternatives(sequence, 0 * probabilities, 4) == [BasePairs(20)]
