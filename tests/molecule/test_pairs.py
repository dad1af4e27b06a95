from itertools import combinations

import numpy as np
import pytest

from e2efold.errors import InputError
from e2efold.molecule.pairs import BasePairs


def random_pairs(seed, length=40, count=9):
    order = np.random.default_rng(seed).permutation(length)
    return BasePairs.from_pairs(length, order[: 2 * count].reshape(-1, 2))


def is_nested(pairs):
    return not any(i < k < j < m for (i, j), (k, m) in combinations(sorted(pairs), 2))


@pytest.mark.parametrize("seed", range(20))
def test_any_pairs_survive_brackets_and_partners(seed):
    pairs = random_pairs(seed)
    assert BasePairs.from_dot_bracket(pairs.dot_bracket()) == pairs
    assert BasePairs.from_partners(pairs.partners) == pairs


@pytest.mark.parametrize("seed", range(10))
def test_the_first_layer_is_the_largest_nested_structure(seed):
    pairs = random_pairs(seed)
    largest = max(
        size
        for size in range(1, 10)
        if any(map(is_nested, combinations(pairs.pairs, size)))
    )
    layers = pairs.layers()
    assert len(layers[0].pairs) == largest
    assert all(is_nested(layer.pairs) for layer in layers)


def test_the_shorter_helix_of_a_pseudoknot_gets_square_brackets():
    pairs = BasePairs.from_dot_bracket("((..[[[..))..]]]")
    assert pairs.dot_bracket() == "[[..(((..]]..)))"
    assert [len(stem) for stem in pairs.stems()] == [2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((..)", "position 1 is never closed"),
        ("(..))", "position 5 closes nothing"),
        ("(.?.)", "position 3 is not a dot"),
    ],
)
def test_wrong_brackets_name_the_position(text, message):
    with pytest.raises(InputError, match=message):
        BasePairs.from_dot_bracket(text)


def test_a_base_has_one_partner():
    with pytest.raises(InputError, match="Position 1 has more than one"):
        BasePairs.from_pairs(9, [(0, 8), (7, 0)])
