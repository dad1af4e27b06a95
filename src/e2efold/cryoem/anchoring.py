"""From a thread to a place for every atom. A guess completes what the map lacks."""

import numpy as np

from e2efold.cryoem.sightings import BASE_CENTRE, C3_MARK, C4_MARK, PHOSPHATE, Sightings
from e2efold.molecule.chemistry import IDEAL_NUCLEOTIDES, NORTH
from e2efold.molecule.geometry import frame
from e2efold.molecule.nucleotides import C1, C2, C3, C4, GLYCOSIDIC_N, O4, SLOTS, P
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.steps import fewest_steps
from e2efold.molecule.structure import Structure
from e2efold.scoring.superposition import best_rotation

SYN_EVIDENCE = 3.0
"""In nats: what a base's centre must gain by a half turn. Few bases are syn."""
HANDLES = [P, C4, C1, GLYCOSIDIC_N]
FALL_OFF = 4
"""A placed residue's say in an unplaced one falls as this power of the steps to it."""


def sighted_atoms(
    sightings: Sightings, at: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Bases `codes` (n,) at the sightings `at`: (n, SLOTS, 3), NaN where unknown."""
    ideal = IDEAL_NUCLEOTIDES[codes, NORTH, :SLOTS]
    ideal = ideal - ideal[:, C1, None]
    local = ideal @ frame(
        ideal[:, C1], ideal[:, GLYCOSIDIC_N], ideal[:, C2] - ideal[:, O4]
    )
    origins, x, y = sightings.poses[at].swapaxes(0, 1)
    axes = np.stack([x, y, np.cross(x, y)], 1)
    marks, spreads = sightings.landmarks[at], sightings.spreads[at, BASE_CENTRE]

    seen = np.einsum("nij,nj->ni", axes, marks[:, BASE_CENTRE] - origins)
    centres = np.nanmean(local[:, GLYCOSIDIC_N:], 1)
    syn = -2 * (seen * centres)[:, 1:].sum(1) / spreads**2 > SYN_EVIDENCE
    local[syn & (codes % 2 == 0), GLYCOSIDIC_N:, 1:] *= -1

    atoms = local @ axes + origins[:, None]
    atoms[:, [slot for slot in range(C1) if slot not in (O4, C2)]] = np.nan
    atoms[:, [P, C4, C3]] = marks[:, [PHOSPHATE, C4_MARK, C3_MARK]]
    return atoms


def completed(atoms: np.ndarray, guess: Structure, pairs: BasePairs) -> np.ndarray:
    """Atoms (L, SLOTS, 3), with the empty residues taken from a guess.

    Each is carried along by the placed residues that are fewest links and pairs away.
    """
    placed = ~np.isnan(atoms[:, C1, 0])
    if placed.all():
        return atoms
    steps = fewest_steps(guess.sequence.linked, pairs, indices=np.flatnonzero(~placed))
    weights = (
        np.minimum(steps[:, placed], len(guess)).repeat(len(HANDLES), 1) ** -FALL_OFF
    )
    mobile, fixed = (
        own[placed][:, HANDLES].reshape(-1, 3) for own in (guess.coordinates, atoms)
    )
    weights /= weights.sum(1, keepdims=True)
    start, end = weights @ mobile, weights @ fixed
    products = np.tensordot(weights, fixed[:, :, None] * mobile[:, None], 1)
    rotations = best_rotation(products - end[:, :, None] * start[:, None])
    whole = atoms.copy()
    whole[~placed] = (guess.coordinates[~placed] - start[:, None]) @ rotations.swapaxes(
        1, 2
    )
    whole[~placed] += end[:, None]
    return whole
