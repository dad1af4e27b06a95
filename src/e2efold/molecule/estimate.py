"""What a network believes about a structure: the input of refinement."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import Self

from e2efold.molecule.interactions import Pair
from e2efold.molecule.nucleotides import (
    C4,
    GLYCOSIDIC_N,
    HOOGSTEEN_EDGE,
    WATSON_CRICK_N,
    P,
)
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.restraints import Ranges
from e2efold.molecule.structure import Structure

DISTOGRAM_ATOMS = (P, C4, GLYCOSIDIC_N, WATSON_CRICK_N, HOOGSTEEN_EDGE)
DISTANCE_CENTRES = np.geomspace(2.5, 90.0, 40)
"""In Å. A distance is shared between its two nearest centres, linearly in its
logarithm, so a mean is finer than a bin. The last bin takes all that is beyond it."""

TORSION_CENTRES = np.radians(np.arange(-180.0, 180.0, 10.0))
"""In radians. A torsion too is shared between its two nearest centres."""


@dataclass(frozen=True, eq=False)
class Distograms:
    """Log-probabilities of the distances between like `DISTOGRAM_ATOMS`.

    Most pairs of residues in a long RNA share one of a few, so each is stored once.
    """

    table: np.ndarray
    """Float32, shape (5, n, 40)."""
    rows: np.ndarray
    """Where each pair of residues is in the table; symmetric, shape (L, L)."""

    @classmethod
    def of_triangle(cls, table: np.ndarray) -> Self:
        """From a table in the order of `np.triu_indices`, with the diagonal."""
        length = int(np.sqrt(2 * table.shape[1]))
        rows, (i, j) = np.empty((length, length), np.int32), np.triu_indices(length)
        rows[i, j] = rows[j, i] = np.arange(len(i))
        return cls(table, rows)

    def between(self, i: np.ndarray | int, j: np.ndarray | int) -> np.ndarray:
        """A copy of those of some pairs of residues, shape (5, ..., 40)."""
        return self.table.take(self.rows[i, j], axis=1)

    def chances(self, slot: int, bins: int | None = None) -> np.ndarray:
        """One atom's table as probabilities, in its first so many bins."""
        return np.exp(self.table[DISTOGRAM_ATOMS.index(slot), :, :bins])

    def expected_errors(self, slot: int, distances: np.ndarray) -> np.ndarray:
        """How far a model's distances (L, L) are from the true ones on average."""
        chances, centres = self.chances(slot), DISTANCE_CENTRES.astype(np.float32)
        # A distance is too long for the bins below it, and too short for the others.
        signs = 2 * np.tri(len(centres) + 1, len(centres), -1, np.float32).T - 1
        at = self.rows, np.searchsorted(centres, distances)
        return distances * (chances @ signs)[at] - ((chances * centres) @ signs)[at]


@dataclass(frozen=True, eq=False)
class Restraints:
    """Predicted distributions of distances and torsions, as log-probabilities."""

    distances: Distograms
    torsions: np.ndarray
    """Of the angles in `nucleotides.TORSIONS`, shape (L, 7, 36)."""
    noncanonical: tuple[tuple[Pair, float], ...] = ()
    """The pairs of other families that have some chance, each with that chance."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """The output of one pass through a network."""

    structure: Structure
    """The structure module's atoms, with pLDDT as B-factors. Not valid chemistry."""
    pair_probabilities: np.ndarray
    """The network's own view of the canonical pairs; symmetric, shape (L, L)."""
    restraints: Restraints | None = None
    """Without them, refinement stays tethered to `structure`."""
    aligned_error: np.ndarray | None = None
    """Expected error in Å at residue j when superposed on i, shape (L, L)."""
    ranges: Ranges | None = None
    """The user's own distances, which every fold of this estimate obeys."""
    pairs: BasePairs | None = None
    """The pairs that the network was given, which every fold forms if it can."""
