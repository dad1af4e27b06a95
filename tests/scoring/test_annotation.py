from dataclasses import replace

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, shaken, tumbled
from motifs import flat, lone, pair_of, quartet, with_hoogsteen_partner

from e2efold.formats.structures import read_structure
from e2efold.molecule.interactions import Pair
from e2efold.scoring.annotation import find_pairs, find_stacks
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.inspection import inspect


@pytest.mark.parametrize(
    ("bases", "bonds", "family"),
    [
        ("AG", "N1-N1 N6-O6", "cWW"),
        ("UU", "N3-O2 O4-N3", "cWW"),
        ("AU", "N1-N3 N6-O2", "tWW"),
        ("GC", "N1-O2 N2-N3", "tWW"),
        ("AU", "N7-N3 N6-O4", "cHW"),
        ("UA", "N3-N7 O2-N6", "tWH"),
        ("AA", "N6-N7 N7-N6", "tHH"),
        ("GA", "N2-N7 N3-N6", "tSH"),
        ("AG", "N1-N2 N6-N3", "tWS"),
        ("GG", "N2-N3 N3-N2", "tSS"),
    ],
)
def test_textbook_pairs_from_either_side(bases, bonds, family):
    pair = tumbled(shaken(pair_of(*bases, bonds), 0.05))
    expected = Pair(0, 1, family, canonical=False)
    assert find_pairs(pair) == (expected,)
    turned = lone(bases[::-1], pair.coordinates[::-1])
    assert find_pairs(turned) == (expected.between(1, 0),)
    assert not len(find_stacks(pair))


@pytest.mark.parametrize("seed", range(5))
def test_canonical_pairs_are_those_of_the_dot_bracket(seed):
    rough = shaken(folded(*HAIRPIN), 0.1 * seed, seed)
    pairs = find_pairs(rough)
    assert tuple(p[:2] for p in pairs if p.canonical) == find_base_pairs(rough).pairs
    edges = [edge for p in pairs for edge in zip(p[:2], p.family[1:], strict=True)]
    assert len(edges) == len(set(edges))
    assert find_pairs(tumbled(rough, seed)) == pairs


@pytest.mark.parametrize(
    ("shift", "stacked"),
    [((0, 0, 3.4), 1), ((1, 1, -3.4), 1), ((0, 0, 6.8), 0), ((7, 0, 3.4), 0)],
)
def test_a_base_stacks_only_right_above_another(shift, stacked):
    two = lone("AG", [flat("A"), flat("G") + shift])
    assert len(find_stacks(two)) == stacked
    assert find_pairs(two) == ()


def test_each_base_of_a_helix_stacks():
    assert set(find_stacks(folded(*DUPLEX)).ravel()) == set(range(24))


def test_a_triple():
    result = inspect(with_hoogsteen_partner())
    assert (result.triples, result.quartets) == (((3, 20, 24),), ())
    assert Pair(3, 24, "cHW", False) in result.pairs


def test_a_quartet_is_no_triple_and_needs_all_four():
    four = tumbled(quartet())
    result = inspect(four)
    assert [sorted(ring) for ring in result.quartets] == [[0, 1, 2, 3]]
    assert result.triples == ()
    atoms = four.coordinates + np.array([0, 0, 0, 20])[:, None, None]
    result = inspect(replace(four, coordinates=atoms))
    assert (result.triples, result.quartets) == (((0, 1, 2),), ())


def test_the_tertiary_pairs_of_trna(data):
    trna = read_structure(data / "rna3d" / "natives_raw" / "1EHZ.cif.gz")
    found = {(p.i + 1, p.j + 1): p.family for p in find_pairs(trna)}
    known = {(8, 14): "tWH", (9, 23): "tHH", (15, 48): "tWW", (22, 46): "tHW"}
    assert (known | {(26, 44): "cWW", (54, 58): "tWH"}).items() <= found.items()
