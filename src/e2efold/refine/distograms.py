"""What a network's distributions ask of a fold, as energies."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from typing_extensions import Self

from e2efold.molecule.chemistry import SOUTH_DELTA
from e2efold.molecule.estimate import (
    DISTANCE_CENTRES,
    DISTOGRAM_ATOMS,
    TORSION_CENTRES,
    Restraints,
)
from e2efold.molecule.nucleotides import GLYCOSIDIC_N, SLOTS
from e2efold.refine.terms import TABLE_DISTANCES

CLOSE = 15.0
"""lDDT counts the distances that are truly below this, in Å."""
CLOSE_PER_RESIDUE, OTHERS_PER_RESIDUE = 100, 50
"""About as many distances are kept. The surer of the others have the better chance."""
SURE, SURE_POWER = 2.2, 4
"""A distance with this spread, in Å, counts half. The unsure ones are many, and they
err together: towards a ball."""
UNLIKELY = 0.05
LEAST_SPREAD, BEYOND_SPREAD = (0.3, 0.02), 20.0
"""So many Å plus this share of the distance; and the spread in the last, open bin."""
OVERSAMPLING = 3
"""A distance with one chance in so many of being close is always kept."""
SHARPENING = 1.25
"""The power of the probabilities. Above 1, a peak gains on the tails."""
LIKELIHOOD_WEIGHT, LDDT_WEIGHT = 0.6, 10.5
"""The likelihood shapes the whole fold; the expected lDDT rewards exact neighbours."""
LEAST_LIKELIHOOD = 1e-3
"""A distance that the network rules out costs only so much: it may be wrong."""
COST_WIDTH, LIKELIHOOD_WIDTH = (1, 0.1), (0.3, 0.06)
"""The error that is tolerated: so many Å, plus this share of the distance."""
LDDT_WIDTH = 1.5
"""In Å: one smooth curve in place of lDDT's steps at 0.5, 1, 2 and 4 Å."""
PEAK_CONCENTRATION = 4
"""Of the von Mises window, some 30° wide, that tells a torsion's rotamers apart."""

# What a true distance (rows) makes of a model's distance (columns).
_CENTRES = DISTANCE_CENTRES.astype(np.float32)
_TRUE = DISTANCE_CENTRES[:, None]
_ERRORS = TABLE_DISTANCES - _TRUE
_ERRORS[-1] = _ERRORS[-1].clip(max=0)  # the last bin has no upper end
_COST = np.hypot(1, _ERRORS / (COST_WIDTH[0] + COST_WIDTH[1] * _TRUE))
_WIDTHS = LIKELIHOOD_WIDTH[0] + LIKELIHOOD_WIDTH[1] * _TRUE
_LIKELIHOOD = (1 + (_ERRORS / _WIDTHS) ** 2) ** -1.5 * (CLOSE / _TRUE) ** 0.5
_LDDT = (1 + (_ERRORS / LDDT_WIDTH) ** 2) ** -0.75 / (1 + (_TRUE / (CLOSE + 1)) ** 8)


@dataclass(frozen=True, eq=False)
class DistanceSample:
    """The distograms of all close atoms, and of a random share of distant ones."""

    residues: np.ndarray
    """Shape (n, 2)."""
    slots: np.ndarray
    probabilities: np.ndarray
    """Shape (n, 40)."""
    weights: np.ndarray
    """They make up for the distances left out, and discount the unsure ones."""

    @classmethod
    def draw(cls, restraints: Restraints, random: np.random.Generator) -> Self:
        """Keep a number of distances that grows in step with the length."""
        distograms = restraints.distances
        length, typical = len(distograms.rows), distograms.chances(GLYCOSIDIC_N)
        i, j = np.triu_indices(length, 1)
        rows = distograms.rows[i, j]
        spreads = _spreads(typical, typical @ _CENTRES)[rows]
        sureness = 1 / (1 + (spreads / SURE) ** SURE_POWER)
        budget = length / len(DISTOGRAM_ATOMS)
        close = (typical @ (_CENTRES < CLOSE + 1))[rows]
        close *= min(1, CLOSE_PER_RESIDUE * budget / (close.sum() + 1))
        others = chances(np.sqrt(sureness / spreads), OTHERS_PER_RESIDUE * budget)
        chance = (OVERSAMPLING * close).clip(others, 1)
        atom, k = np.nonzero(random.random((len(DISTOGRAM_ATOMS), len(i))) < chance)
        probabilities = np.exp(SHARPENING * distograms.table[atom, rows[k]])
        return cls(
            np.column_stack([i[k], j[k]]),
            np.array(DISTOGRAM_ATOMS)[atom],
            probabilities / probabilities.sum(-1, keepdims=True),
            (sureness / chance)[k],
        )

    def bounds(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distance's median, as its least and its most; and its spread."""
        below = self.probabilities.cumsum(-1)
        rows, bins = np.arange(len(below)), (below[:, :-1] < 0.5).sum(-1)
        beyond = (below[rows, bins] - 0.5) / self.probabilities[rows, bins]
        medians = _CENTRES[bins] * (_CENTRES[1] / _CENTRES[0]) ** (0.5 - beyond)
        most = np.where(bins == len(_CENTRES) - 1, np.inf, medians)
        return medians, most, _spreads(self.probabilities, medians)

    def touching(self, residues: np.ndarray) -> Self:
        """Only the distances that end at one of the residues of a mask (L,)."""
        kept = residues[self.residues].any(-1)
        return type(self)(*(own[kept] for own in vars(self).values()))

    def broad_energies(self) -> np.ndarray:
        """The expected error, which has one minimum. Shape (n, 96)."""
        weights = LIKELIHOOD_WEIGHT * self.weights.astype(np.float32)
        return self._expected(_COST) * weights[:, None]

    def sharp_energies(self) -> np.ndarray:
        """Minus the log-likelihood, less the expected lDDT. Shape (n, 96)."""
        energies = -np.log(self._expected(_LIKELIHOOD) + LEAST_LIKELIHOOD)
        energies *= LIKELIHOOD_WEIGHT * self.weights[:, None]
        return energies - LDDT_WEIGHT * self._expected(_LDDT)

    def _expected(self, table: np.ndarray) -> np.ndarray:
        return self.probabilities @ table.astype(np.float32)


def chances(importance: np.ndarray, count: float) -> np.ndarray:
    """In proportion to their importance but at most 1, for about `count` in all."""
    for _ in range(4):
        importance = np.minimum(importance * count / (importance.sum() + 1e-9), 1)
    return importance


def _spreads(probabilities: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """The mean deviations in Å of distograms (n, 40) from distances (n,)."""
    spreads = np.einsum("nb,nb->n", probabilities, abs(_CENTRES - middles[:, None]))
    least = LEAST_SPREAD[0] + LEAST_SPREAD[1] * middles
    return spreads + least + BEYOND_SPREAD * probabilities[:, -1]


def least_distances(restraints: Restraints, upto: float) -> np.ndarray:
    """Between glycosidic nitrogens (L, L): what each is unlikely to fall below."""
    distograms, bins = restraints.distances, int(np.searchsorted(_CENTRES, upto))
    below = distograms.chances(GLYCOSIDIC_N, bins).cumsum(-1)
    return np.minimum(_CENTRES[(below < UNLIKELY).sum(-1)], upto)[distograms.rows]


def embedding(restraints: Restraints) -> np.ndarray:
    """Atoms (L, SLOTS, 3) at about their expected distances, of either hand.

    Classical scaling places each backbone atom; the clouds are then laid on the first.
    """
    distograms, length = restraints.distances, len(restraints.torsions)
    atoms = np.full((length, SLOTS, 3), np.nan)
    for slot in DISTOGRAM_ATOMS[:3]:
        squares = np.square(distograms.chances(slot) @ _CENTRES)[distograms.rows]
        np.fill_diagonal(squares, 0)
        squares -= squares.mean(0)
        squares -= squares.mean(1, keepdims=True)
        sizes, axes = eigh(-0.5 * squares, subset_by_index=(length - 3, length - 1))
        atoms[:, slot] = axes * np.sqrt(sizes.clip(0))
        left, _, right = np.linalg.svd(atoms[:, slot].T @ atoms[:, DISTOGRAM_ATOMS[0]])
        atoms[:, slot] = atoms[:, slot] @ left @ right
    return atoms


def likely_torsions(restraints: Restraints) -> tuple[np.ndarray, np.ndarray]:
    """Each torsion's main peak in radians, and the probability in it. Shapes (L, 7)."""
    probabilities = np.exp(restraints.torsions)
    cosines = np.cos(TORSION_CENTRES - TORSION_CENTRES[:, None])
    window = np.exp(PEAK_CONCENTRATION * (cosines - 1))
    peak = probabilities * window[(probabilities @ window).argmax(-1)]
    return np.angle(peak @ np.exp(1j * TORSION_CENTRES)), peak.sum(-1)


def likely_puckers(restraints: Restraints) -> np.ndarray:
    """`NORTH` or `SOUTH` for each residue."""
    south = np.abs(TORSION_CENTRES) > SOUTH_DELTA
    return (np.exp(restraints.torsions[:, 3]) @ south > 0.5).astype(int)
