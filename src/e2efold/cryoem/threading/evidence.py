"""What sightings say of residues, steps and pairs, in nats: the parts of a `Score`.

`crowding` runs from 0 in a map of this RNA alone to 1 in a map with much other RNA.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from e2efold.cryoem.sightings import PARTNER, Sightings
from e2efold.cryoem.subject import Subject
from e2efold.molecule.sequence import RnaSequence

W = dict(
    placed=2.0,
    real=2.0,
    sure=0.7,
    base=1.4,
    paired=0.5,
    gpaired=1.0,
    step=1.4,
    gap=3.0,
    wc=0.4,
    gu=-0.5,
    mis=-2.8,
    pred=2.7,
    given=4.6,
    loose=0.5,
    floor=-2.6,
    kin=0.1,
    cap=2.0,
    rival=0.0,
    stiff=1.2,
    rent=1.3,
)


def residue_scores(
    sightings: Sightings, subject: Subject, crowding: float
) -> np.ndarray:
    """For residue i at sighting a, shape (L, n)."""
    real = sightings.real * (1 - 0.9 * sightings.deoxy)
    filled = W["placed"] + W["real"] * np.log(real) - W["sure"] * np.log(1.02 - real)
    filled -= crowding * ((filled - W["cap"]).clip(0) + W["rent"])

    bases = sightings.bases.T
    bases = 4 * ((1 - W["kin"]) * bases + W["kin"] * np.roll(bases, 2, axis=0))
    bases = np.log((np.exp(W["floor"]) + bases) / (1 + np.exp(W["floor"])))

    given, seen = subject.pairs_given, sightings.has[:, PARTNER]
    paired = subject.pair_probabilities.sum(1, keepdims=True).clip(0, 1)
    paired = 0.2 + (0.77 if given else 0.7) * paired
    agreement = np.log(paired * seen / 0.6 + (1 - paired) * (1 - seen) / 0.4)
    agreement *= W["gpaired"] if given else W["paired"]
    return (filled + W["base"] * bases[subject.sequence.codes] + agreement).astype(
        np.float32
    )


def step_scores(sightings: Sightings, crowding: float) -> tuple[csr_array, np.ndarray]:
    """For each step, below 0; and the cost (2, n) of spurning the best out, and in."""
    steps, real = sightings.steps.tocoo(), 4 * np.log(sightings.real)
    odds, best = logit(steps.data.clip(max=0.9999)), np.zeros((2, len(sightings)))
    np.maximum.at(best[0], steps.row, odds + real[steps.col])
    np.maximum.at(best[1], steps.col, odds + real[steps.row])
    behind = (np.array([best[0, steps.row], best[1, steps.col]]) - odds.clip(0)).clip(0)
    stiffness = W["rival"] + crowding * (W["stiff"] - W["rival"])
    scores = W["step"] * np.log(steps.data) - stiffness * behind.sum(0) - 1e-6
    return csr_array((scores, (steps.row, steps.col)), steps.shape), stiffness * best


def affinities(subject: Subject) -> np.ndarray:
    """How much likelier a pair in the map is if it is i with j, shape (L, L)."""
    sequence, pairs = subject.sequence, subject.pair_probabilities
    mismatch = np.exp(W["mis"])
    kinds = np.full((4, 4), mismatch, np.float32)
    kinds[[0, 1, 2, 3], [3, 2, 1, 0]] = np.exp(W["wc"])
    kinds[[2, 3], [3, 2]] = np.exp(W["gu"])
    affinity = kinds[np.ix_(sequence.codes, sequence.codes)]
    if subject.pairs_given:
        taken = pairs.any(1)
        affinity[taken] = affinity[:, taken] = mismatch
        affinity += np.exp(W["given"]) * pairs
    else:
        affinity += np.exp(W["pred"]) * _between_any_copies(pairs, sequence)
    unpaired = list(subject.unpaired)
    affinity[unpaired] = affinity[:, unpaired] = mismatch
    return affinity


def _between_any_copies(pairs: np.ndarray, sequence: RnaSequence) -> np.ndarray:
    """A stem predicted within a chain may form between two copies, and vice versa."""
    kinds, pooled = sequence.equivalents, np.zeros_like(pairs)
    i, j = np.nonzero(pairs > 0.01)
    np.maximum.at(pooled, (kinds[i], kinds[j]), pairs[i, j])
    return np.maximum(pairs, 0.6 * pooled[np.ix_(kinds, kinds)])
