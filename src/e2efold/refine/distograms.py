"""What a network's distributions ask of a fold, as energies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from e2efold.molecule.chemistry import SOUTH_DELTA
from e2efold.molecule.estimate import (
    DISTANCE_CENTRES,
    DISTOGRAM_ATOMS,
    TORSION_CENTRES,
    Restraints,
)
from e2efold.molecule.nucleotides import SLOTS
from e2efold.refine.terms import TABLE_DISTANCES

T = dict(
    far=100,
    w0=0.3,
    w1=0.06,
    nu=1.5,
    ref=0.0,
    floor=1e-3,
    alpha=0.0,
    near=1.0,
    farw=0.3,
    cut=15.0,
    temp=1.0,
)

_OFFSETS = TABLE_DISTANCES - DISTANCE_CENTRES[:, None]
_OFFSETS[-1] = _OFFSETS[-1].clip(max=0)  # the last bin has no upper end


@dataclass(frozen=True, eq=False)
class DistanceSample:
    """The distograms of all close atoms, and of a random share of distant ones."""

    residues: np.ndarray
    """Shape (n, 2)."""
    slots: np.ndarray
    probabilities: np.ndarray
    """Shape (n, 40)."""
    weights: np.ndarray
    """Larger for close atoms, and making up for the distances left out."""

    @classmethod
    def draw(cls, restraints: Restraints, random: np.random.Generator) -> Self:
        """Keep a number of distances that grows in step with the length."""
        length = restraints.distances.shape[1]
        i, j = np.triu_indices(length, 1)
        close = np.searchsorted(DISTANCE_CENTRES, T["cut"])
        closeness = np.stack(
            [np.exp(d[i, j, :close]).sum(-1) for d in restraints.distances]
        )
        closeness *= min(1, 100 * length / (closeness.sum() + 1))
        chance = (3 * closeness).clip(min(1, 2 * T["far"] / (5 * length)), 1)
        atom, k = np.nonzero(random.random(chance.shape) < chance)
        far_weight = T["farw"] * min(1, 100 / length)
        probabilities = np.exp(T["temp"] * restraints.distances[atom, i[k], j[k]])
        return cls(
            np.column_stack([i[k], j[k]]),
            np.array(DISTOGRAM_ATOMS)[atom],
            probabilities / probabilities.sum(-1, keepdims=True),
            (far_weight + T["near"] * closeness[atom, k]) / chance[atom, k],
        )

    def broad_energies(self) -> np.ndarray:
        """The expected error, which has one minimum. Shape (n, 96)."""
        errors = np.hypot(1, _OFFSETS / (1 + 0.1 * DISTANCE_CENTRES[:, None]))
        return self.probabilities @ errors.astype(np.float32)

    def sharp_energies(self) -> np.ndarray:
        """Minus the log of a smoothed probability. Shape (n, 96)."""
        widths = T["w0"] + T["w1"] * DISTANCE_CENTRES[:, None]
        kernel = (1 + (_OFFSETS / widths) ** 2) ** -T["nu"] * (
            DISTANCE_CENTRES[:, None] / 15
        ) ** -T["ref"]
        smooth = self.probabilities @ kernel.astype(np.float32) + T["floor"]
        return (
            -np.log(smooth) if not T["alpha"] else -(smooth ** T["alpha"]) / T["alpha"]
        )


def embedding(restraints: Restraints) -> np.ndarray:
    """Atoms (L, SLOTS, 3) at about their expected distances, of either hand.

    Classical scaling places each kind of atom; the clouds are then laid on the first.
    """
    length = restraints.distances.shape[1]
    atoms = np.full((length, SLOTS, 3), np.nan)
    for slot, distogram in zip(DISTOGRAM_ATOMS, restraints.distances, strict=True):
        squares = np.square(np.exp(distogram) @ DISTANCE_CENTRES.astype(np.float32))
        np.fill_diagonal(squares, 0)
        squares -= squares.mean(0)
        squares -= squares.mean(1, keepdims=True)
        sizes, axes = np.linalg.eigh(-0.5 * squares)
        atoms[:, slot] = axes[:, -3:] * np.sqrt(sizes[-3:].clip(0))
        left, _, right = np.linalg.svd(atoms[:, slot].T @ atoms[:, DISTOGRAM_ATOMS[0]])
        atoms[:, slot] = atoms[:, slot] @ left @ right
    return atoms


def likely_torsions(restraints: Restraints) -> tuple[np.ndarray, np.ndarray]:
    """Each torsion's main peak in radians, and the probability in it. Shapes (L, 7)."""
    probabilities = np.exp(restraints.torsions)
    window = np.exp(4 * (np.cos(TORSION_CENTRES - TORSION_CENTRES[:, None]) - 1))
    peak = probabilities * window[(probabilities @ window).argmax(-1)]
    return np.angle(peak @ np.exp(1j * TORSION_CENTRES)), peak.sum(-1)


def likely_puckers(restraints: Restraints) -> np.ndarray:
    """`NORTH` or `SOUTH` for each residue."""
    south = np.abs(TORSION_CENTRES) > SOUTH_DELTA
    return (np.exp(restraints.torsions[:, 3]) @ south > 0.5).astype(int)
