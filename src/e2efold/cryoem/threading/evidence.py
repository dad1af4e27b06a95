"""What sightings say of residues, steps and pairs, in nats: the parts of a `Score`.

The weights were tuned one at a time on simulated maps of the tuning RNAs. `crowding`
runs from 0 in a map of this RNA alone to 1 in a map with much other RNA.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from e2efold.cryoem.sightings import PARTNER, Sightings
from e2efold.cryoem.subject import Subject
from e2efold.molecule.sequence import RnaSequence

FILLED, IF_REAL, IF_SURE = 2.0, 2.0, 0.7
"""For using a sighting: a constant, and the weights of log p and of -log (1 - p)."""
CROWDED_FILLED, CROWDED_RENT = 2.0, 1.3
"""Other RNA needs no explaining, so there a sighting earns at most this, less this."""
BASE_WEIGHT, WRONG_KIN, WRONG_BASE = 1.4, 0.1, 0.07
"""In real maps the reader takes A for G and C for U more often than it thinks."""
PAIRED_SHARE = 0.6
"""Of all nucleotides: the background for seeing that one is paired."""
STEP_WEIGHT = 1.4
CROWDED_LOYALTY = 1.2
"""Among other RNA: the cost, for each of its log-odds, of passing up a sure step."""
WATSON_CRICK, WOBBLE, MISMATCH = 1.5, 0.6, 0.06
PREDICTED, GIVEN = 40.0, 100.0
"""Affinities, which are ratios of likelihoods. The last two add to the first three."""
BETWEEN_COPIES = 0.6
"""The share of its probability that a pair has between two copies of its chain."""


def residue_scores(
    sightings: Sightings, subject: Subject, crowding: float
) -> np.ndarray:
    """For residue i at sighting a, shape (L, n)."""
    real = sightings.real * (1 - 0.9 * sightings.deoxy)
    filled = FILLED + IF_REAL * np.log(real) - IF_SURE * np.log(1.02 - real)
    filled -= crowding * ((filled - CROWDED_FILLED).clip(0) + CROWDED_RENT)

    bases = sightings.bases.T
    bases = (1 - WRONG_KIN) * bases + WRONG_KIN * np.roll(bases, 2, axis=0)
    bases = BASE_WEIGHT * np.log(WRONG_BASE + (1 - WRONG_BASE) * 4 * bases)

    surest, weight = (0.97, 1.0) if subject.pairs_given else (0.9, 0.5)
    paired = np.interp(subject.pair_probabilities.sum(1), [0, 1], [0.2, surest])[
        :, None
    ]
    seen = sightings.has[:, PARTNER]
    ratios = paired * seen / PAIRED_SHARE + (1 - paired) * (1 - seen) / (
        1 - PAIRED_SHARE
    )
    scores = filled + bases[subject.sequence.codes] + weight * np.log(ratios)
    return scores.astype(np.float32)


def step_scores(sightings: Sightings, crowding: float) -> tuple[csr_array, np.ndarray]:
    """For each step, below 0; and the cost (2, n) of passing up the best out and in."""
    steps, doubt = sightings.steps.tocoo(), 4 * np.log(sightings.real)
    odds, best = logit(steps.data.clip(max=0.9999)), np.zeros((2, len(sightings)))
    np.maximum.at(best[0], steps.row, odds + doubt[steps.col])
    np.maximum.at(best[1], steps.col, odds + doubt[steps.row])
    behind = np.array([best[0, steps.row], best[1, steps.col]]) - odds.clip(0)
    loyalty = crowding * CROWDED_LOYALTY
    scores = STEP_WEIGHT * np.log(steps.data) - loyalty * behind.clip(0).sum(0) - 1e-6
    return csr_array((scores, (steps.row, steps.col)), steps.shape), loyalty * best


def affinities(subject: Subject) -> np.ndarray:
    """How much likelier a pair in the map is if it is i with j, shape (L, L)."""
    sequence, pairs = subject.sequence, subject.pair_probabilities
    kinds = np.full((4, 4), MISMATCH, np.float32)
    kinds[[0, 1, 2, 3], [3, 2, 1, 0]], kinds[[2, 3], [3, 2]] = WATSON_CRICK, WOBBLE
    affinity = kinds[np.ix_(sequence.codes, sequence.codes)]
    stated = [*subject.unpaired, *np.flatnonzero(pairs.any(1) & subject.pairs_given)]
    affinity[stated] = affinity[:, stated] = MISMATCH
    if subject.pairs_given:
        affinity += GIVEN * pairs
    else:
        affinity += PREDICTED * _between_any_copies(pairs, sequence)
    return affinity


def _between_any_copies(pairs: np.ndarray, sequence: RnaSequence) -> np.ndarray:
    """A stem predicted within a chain may form between two copies, and vice versa."""
    kinds, pooled = sequence.equivalents, np.zeros_like(pairs)
    i, j = np.nonzero(pairs > 0.01)
    np.maximum.at(pooled, (kinds[i], kinds[j]), pairs[i, j])
    return np.maximum(pairs, BETWEEN_COPIES * pooled[np.ix_(kinds, kinds)])
