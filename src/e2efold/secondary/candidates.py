"""The pairs worth considering, and what the network is told about them.

An RNA of L residues has about 8 L candidates, so the network's cost is linear in L.
"""

from dataclasses import dataclass

import numpy as np

from e2efold.molecule.pairs import CAN_PAIR, CANONICAL_PAIRS
from e2efold.molecule.sequence import BASES, LETTERS

SHORTEST_HAIRPIN = 3
"""The fewest unpaired bases that a pair can enclose."""

# The networks were trained on features made with these values: change none without
# training again.
RAREST_CANDIDATE = 2e-3
"""A pair this likely under any of ViennaRNA's parameter sets is always a candidate."""
EXTRA_CANDIDATES = 4
"""For each residue, beyond ViennaRNA's own: pseudoknots and stems that it misses."""
STEM_REACH = 6
"""How many pairs to either side count towards a helix's worth."""
FREEING_COST = 0.7
"""Of taking a base from its other partners, in kcal/mol."""
SHORTEST_CHARGED_SPAN = 10
"""Closing a loop costs the logarithm of its span, but never less than for this."""

PAIR_KIND = np.array(
    [
        [
            CANONICAL_PAIRS.index(a + b) if a + b in CANONICAL_PAIRS else 0
            for b in LETTERS
        ]
        for a in LETTERS
    ]
)
STACKING = np.array([1.4, 1.4, 2.8, 2.8, 0.7, 0.7], dtype=np.float32)[PAIR_KIND]
"""Roughly what a pair adds to a helix, in kcal/mol."""
NO_PAIR = -100.0

BASE_FEATURES, PAIR_FEATURES = 20, 23


@dataclass(frozen=True, eq=False)
class Candidates:
    """A graph whose nodes are the L bases and whose edges are n possible pairs."""

    base_features: np.ndarray
    """Shape (L, BASE_FEATURES), starting with the base, one-hot."""
    pairs: np.ndarray
    """Sorted, i < j, shape (n, 2)."""
    pair_features: np.ndarray
    """Shape (n, PAIR_FEATURES), starting with ViennaRNA's mean log-odds."""


def find_candidates(codes: np.ndarray, ensembles: np.ndarray) -> Candidates:
    """Describe an RNA from its base codes, (L,), and pair probabilities, (3, L, L).

    The bare numbers in the features only bring each near the range -1 to 1.
    """
    mean = ensembles.mean(axis=0)
    promise = _stem_promise(codes, mean)
    likely = np.triu(ensembles.max(axis=0) > RAREST_CANDIDATE, 1)
    others = promise[(promise > NO_PAIR / 2) & ~likely]
    surplus = len(others) - EXTRA_CANDIDATES * len(codes)
    cutoff = np.partition(others, surplus)[surplus] if surplus > 0 else NO_PAIR / 2
    i, j = np.nonzero(likely | (promise > cutoff))

    span, each = j - i, ensembles[:, i, j]
    pair_features = [
        _log_odds(mean[i, j]),
        *_log_odds(each) / 4,
        *each,
        *np.eye(len(CANONICAL_PAIRS))[PAIR_KIND[codes[i], codes[j]]].T,
        *(span == SHORTEST_HAIRPIN + extra for extra in range(1, 7)),
        np.log(span) / 2 - 1.5,
        span / len(codes),
        np.log1p(crossing(mean, i, j)),
        np.clip(promise[i, j], -8, 16) / 4,
    ]
    return Candidates(
        _base_features(codes, ensembles),
        np.stack([i, j], axis=1),
        np.stack(pair_features, axis=1).astype(np.float32),
    )


def _base_features(codes: np.ndarray, ensembles: np.ndarray) -> np.ndarray:
    length = len(codes)
    one_hot = np.eye(len(LETTERS))[codes, : len(BASES)].T
    upper = [np.triu(matrix) for matrix in ensembles]
    opening = np.array([matrix.sum(axis=1) for matrix in upper])
    closing = np.array([matrix.sum(axis=0) for matrix in upper])
    position = np.arange(length)
    overall = (
        np.log(min(length, 500) / 100),
        4 * one_hot[1:3].sum(axis=0).mean() - 2,
        4 * (opening + closing).mean() - 2,
    )
    features = [
        *one_hot,
        *opening,
        *closing,
        *_log_odds(opening + closing, 0.02) / 3,
        *(np.exp(-d / reach) for d in (position, position[::-1]) for reach in (2, 12)),
        *(np.full(length, value) for value in overall),
    ]
    return np.stack(features, axis=1).astype(np.float32)


def _stem_promise(codes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The worth of the best helix through each pair i < j, crossing or not, (L, L).

    That is its stacking, less the cost of freeing its bases and of closing its loop.
    """
    position = np.arange(len(codes), dtype=np.float32)
    span = position[None] - position[:, None]
    taken = probabilities.sum(axis=1)
    rivals = taken[:, None] + taken - 2 * probabilities
    own = STACKING[codes][:, codes] - FREEING_COST * rivals
    own[~CAN_PAIR[codes][:, codes] | (span <= SHORTEST_HAIRPIN)] = NO_PAIR
    outward, inward = np.zeros_like(own), np.zeros_like(own)
    for _ in range(STEM_REACH):
        np.maximum((own + outward)[:-1, 1:], 0, out=outward[1:, :-1])
        np.maximum((own + inward)[1:, :-1], 0, out=inward[:-1, 1:])
    return own + outward + inward - np.log(np.maximum(span, SHORTEST_CHARGED_SPAN))


def crossing(probabilities: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """How many pairs are expected to cross each pair (i, j), shape (n,)."""
    below = probabilities.cumsum(axis=0, dtype=np.float32).cumsum(axis=1)
    rows = below[j - 1, -1] - below[i, -1]
    within = below[j - 1, j] - below[i, j]
    before = np.where(i > 0, below[j - 1, i - 1] - below[i, i - 1], 0)
    return np.maximum(rows - within + before, 0)


def _log_odds(probability: np.ndarray, floor: float = 1e-3) -> np.ndarray:
    probability = np.clip(probability, 0, 1)
    return np.log((probability + floor) / (1 - probability + max(floor, 0.02)))
