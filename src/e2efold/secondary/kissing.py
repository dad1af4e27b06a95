"""Kissing loops: two hairpin loops that pair with each other.

Designers hold RNA origami together with them (Geary et al. 2014). Free energy leaves
them out, as they cross other pairs, and natural RNAs have too few to teach a network.
"""

from itertools import combinations

import numpy as np

from e2efold.molecule.pairs import UNPAIRED, BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.windows import one_partner_each

SHORTEST_KISS, LARGEST_LOOP = 6, 9
"""In Watson-Crick pairs, and in bases. All 12 such matches in the solved training RNAs
are real, and 18,000 natural RNAs of known structure have none by chance."""
KISS_PROBABILITY = 0.85
"""Short of certain, since a loop may be meant for another copy of the RNA."""
COMPLEMENT = str.maketrans("ACGUN", "UGCA-")


def kissing_probabilities(sequence: RnaSequence, pairs: BasePairs) -> np.ndarray:
    """Of the pairs between the hairpin loops of `pairs`: symmetric, shape (L, L)."""
    kisses = np.zeros((len(sequence),) * 2, np.float32)
    for first, second in combinations(_hairpin_loops(sequence, pairs), 2):
        both = [*first, *second]
        if {*pairs.partners[both]} <= {UNPAIRED, *both}:
            i, j = _complementary(sequence.letters, first, second)
            kisses[i, j] = kisses[j, i] = 1
    return KISS_PROBABILITY * one_partner_each(kisses)


def _hairpin_loops(sequence: RnaSequence, pairs: BasePairs) -> list[range]:
    nested, *_ = pairs.layers() or [pairs]
    free, chains = nested.partners == UNPAIRED, sequence.chain_index
    return [
        range(i + 1, j)
        for i, j in nested.pairs
        if SHORTEST_KISS < j - i <= LARGEST_LOOP + 1
        and chains[i] == chains[j]
        and free[i + 1 : j].all()
    ]


def _complementary(letters: str, first: range, second: range) -> tuple[range, range]:
    """The longest stretches of two loops that can pair. Empty if they are too short."""
    wanted = letters[second.start : second.stop][::-1].translate(COMPLEMENT)
    for size in range(len(first), SHORTEST_KISS - 1, -1):
        for start in range(first.start, first.stop - size + 1):
            if (found := wanted.find(letters[start : start + size])) >= 0:
                return range(start, start + size), second[::-1][found : found + size]
    return range(0), range(0)
