"""A fold as an elastic network of three beads a residue, light enough to search with.

Conformations are arrays (B, L, 3, 3), by start, residue, bead and axis.
"""

from functools import cache, partial

import numpy as np

from e2efold.cryoem.density import (
    ELECTRONS,
    GROUP_VARIANCE,
    GROUPS,
    RESIDUE_VARIANCE,
    Field,
    Misfit,
)
from e2efold.cryoem.volume import Volume
from e2efold.molecule.chemistry import intended_links
from e2efold.molecule.estimate import Restraints
from e2efold.molecule.geometry import dihedral
from e2efold.molecule.nucleotides import C4
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure
from e2efold.refine.descent import compliance, descend
from e2efold.refine.terms import Springs, Term, Torsions, Vectors, total
from e2efold.scoring.base_pairs import find_base_pairs

PHOSPHATE, SUGAR, BASE = range(3)
CROWDED = 1.3
"""With density for more copies than this, a map holds other molecules too."""
CONTACTS_PER_RESIDUE = 6
"""The surest distances that become springs: as many as fix a rigid body."""


def beads_of(codes: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """The centres (L, 3, 3) of the groups of complete residues (L, SLOTS, 3)."""
    masses = ELECTRONS[codes][:, None] * GROUPS
    return masses @ np.nan_to_num(atoms) / masses.sum(-1, keepdims=True)


def as_points(conformations: np.ndarray) -> np.ndarray:
    """To the layout of `refine.terms`."""
    flat = conformations.reshape(len(conformations), -1, 3)
    return flat.T.astype(np.float32, order="C")


class Landscape:
    """A map as beads of one sequence feel it, at any blur."""

    def __init__(self, volume: Volume, masses: np.ndarray) -> None:
        """`masses` are those of the atoms, shape (L, SLOTS)."""
        self.envelope = volume.envelope
        self.copies = volume.room / len(masses)
        """How many times the RNA would fit into the density."""
        self.crowded = self.copies > CROWDED
        self.volume = volume.flattened() if self.crowded else volume
        self._masses = (masses @ GROUPS.T).ravel()
        self.misfit = cache(self._misfit)

    def _misfit(self, blur: float) -> Misfit:
        """With the map and the model both blurred by `blur` Å."""
        atom = self.volume.width**2 + blur**2
        field = Field(self.volume, (atom + blur**2 + GROUP_VARIANCE) ** 0.5)
        beads = np.arange(len(self._masses))
        if atom > 2 * RESIDUE_VARIANCE:  # so blurred that a residue is one lump
            return Misfit(field, self._masses, beads // 3, atom + RESIDUE_VARIANCE)
        return Misfit(field, self._masses, beads, atom + GROUP_VARIANCE)


class ElasticNetwork:
    """Springs that are stiff where a fold is certain, and slack where it is not."""

    def __init__(self, fold: Structure, restraints: Restraints | None) -> None:
        self.rest = beads_of(fold.sequence.codes, fold.coordinates)
        self.pairs = find_base_pairs(fold)
        self.stems = [stem for stem in self.pairs.stems() if len(stem) > 1]
        links = np.flatnonzero(intended_links(fold))
        spreads = _spreads(self.rest, self.pairs, restraints)
        ends, stiffness, give = _springs(spreads, links, self.pairs)
        flat = self.rest.reshape(-1, 3)
        lengths = np.linalg.norm(np.subtract(*flat[ends.T]), axis=-1)
        self._springs = Springs(Vectors(ends, len(flat)), lengths, stiffness, give)
        self._handedness = _handedness(flat, self.pairs)
        coupling = np.zeros((len(flat), len(flat)))
        np.add.at(coupling, tuple(ends.T), stiffness / 3)
        self._compliance = cache(partial(compliance, coupling))

    def relax(
        self, conformations: np.ndarray, misfit: Misfit, steps: int, pull: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Let conformations sink into the map. Returns them and their energies."""
        terms: list[tuple[float, Term]] = [
            (1.0, self._springs),
            (2.0, self._handedness),
            (pull * len(self.rest), misfit),
        ]
        yielding = self._compliance(0.25 * pull / misfit.variance**1.5)
        points, energies = descend(
            lambda points: total(terms, points),
            as_points(conformations),
            steps,
            lambda gradient: yielding @ gradient,
            longest_step=4.0,
        )
        return points.T.reshape(conformations.shape), energies


def _spreads(
    beads: np.ndarray, pairs: BasePairs, restraints: Restraints | None
) -> np.ndarray:
    """How far, in Å, each distance between residues may be wrong. Shape (L, L)."""
    sugars = beads[:, SUGAR]
    distances = np.linalg.norm(sugars[:, None] - sugars, axis=-1)
    if restraints is None:
        spreads = 1.5 + 0.1 * distances
    else:
        spreads = 0.5 + restraints.distances.expected_errors(C4, distances)
    for stem in pairs.stems():
        within = np.ix_(*[np.ravel(stem)] * 2)
        spreads[within] = np.minimum(spreads[within], 0.7 + 0.03 * distances[within])
    return spreads


def _springs(
    spreads: np.ndarray, links: np.ndarray, pairs: BasePairs
) -> tuple[np.ndarray, ...]:
    """The beads (n, 2), stiffness and give of each spring."""
    everyone = np.arange(len(spreads))
    i, j = np.triu_indices(len(spreads), 1)
    surest = np.argsort(spreads[i, j], kind="stable")[
        : CONTACTS_PER_RESIDUE * len(spreads)
    ]
    i, j = i[surest], j[surest]
    sure = spreads[i, j] ** -2, spreads[i, j]
    kinds: list[tuple] = [
        (everyone, PHOSPHATE, everyone, SUGAR, 5.0, 3.0),
        (everyone, SUGAR, everyone, BASE, 5.0, 3.0),
        (everyone, PHOSPHATE, everyone, BASE, 0.5, 1.0),
        (links, SUGAR, links + 1, PHOSPHATE, 5.0, 3.0),
        (links, PHOSPHATE, links + 1, PHOSPHATE, 1.0, 1.0),
        (links, SUGAR, links + 1, SUGAR, 1.0, 1.0),
        (pairs.indices[:, 0], BASE, pairs.indices[:, 1], BASE, 2.0, 0.5),
        *((i, bead, j, bead, *sure) for bead in range(3)),
    ]
    rows = [np.broadcast_arrays(3 * i + a, 3 * j + b, *k) for i, a, j, b, *k in kinds]
    a, b, stiffness, give = np.concatenate(rows, axis=1)
    return np.column_stack([a, b]).astype(int), stiffness, give


def _handedness(beads: np.ndarray, pairs: BasePairs) -> Torsions:
    """Keep helices right-handed, which distances alone cannot."""
    steps = [pair for stem in pairs.stems() for pair in stem[:-1]]
    i, j = np.array(steps, dtype=int).reshape(-1, 2).T
    twists = [3 * np.column_stack([i, j, j - 1, i + 1]) + b for b in (PHOSPHATE, SUGAR)]
    atoms = np.concatenate(twists)
    return Torsions(atoms, len(beads), dihedral(*beads[atoms.T]), np.ones(len(atoms)))
