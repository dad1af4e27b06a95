"""Keeping the bases marked `x` unpaired. No network has been taught such a mark."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from e2efold.errors import ChemistryError
from e2efold.molecule.estimate import Estimate
from e2efold.molecule.nucleotides import C5, GLYCOSIDIC_N, O3, O5
from e2efold.molecule.restraints import Ranges
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.network.interface import Evidence
from e2efold.refine.build import repair
from e2efold.scoring.base_pairs import find_base_pairs

EXPECTED = 0.2
"""A base that is this likely to pair shapes the estimate around it."""
DISGUISES = {"A": "C", "C": "A", "G": "A", "U": "A"}
"""For each base, one that its Watson-Crick partner cannot pair with."""
SWINGS = (40, 60, 90, 120, 150)
"""In degrees. The first that lasts through refinement disturbs the model least."""
CROWDED = 3.2
"""Atoms closer than this, in Å, are in each other's way."""


def estimate_without(
    run: Callable[[Evidence], Estimate], evidence: Evidence, unpaired: tuple[int, ...]
) -> Estimate:
    """Run the network. If it pairs marked bases, run it again with those disguised."""
    estimate, sequence = run(evidence), evidence.sequence
    if not unpaired:
        return estimate
    paired = [i for i in unpaired if estimate.pair_probabilities[i].sum() > EXPECTED]
    if paired:
        letters = list(sequence.letters)
        for i in paired:
            letters[i] = DISGUISES[letters[i]]
        disguised = RnaSequence.from_string(sequence.split("".join(letters)))
        del estimate  # a long RNA's distograms are large
        estimate = run(replace(evidence, sequence=disguised))
        atoms = estimate.structure.coordinates.copy()
        atoms[paired, GLYCOSIDIC_N + 2 :] = np.nan  # of the wrong base
        rough = replace(estimate.structure, sequence=sequence, coordinates=atoms)
        estimate = replace(estimate, structure=rough)
    free = ~np.isin(np.arange(len(sequence)), unpaired)
    allowed = estimate.pair_probabilities * free * free[:, None]
    return replace(estimate, pair_probabilities=allowed)


def opened(
    structure: Structure,
    unpaired: tuple[int, ...],
    *,
    seed: int,
    minimize: bool,
    ranges: Ranges | None = None,
) -> Structure:
    """Swing out the marked bases that their neighbours still hold in a pair."""
    for angle in SWINGS if unpaired else ():
        paired = np.intersect1d(unpaired, find_base_pairs(structure).indices)
        if not len(paired):
            break
        atoms = structure.coordinates.copy()
        for i in paired:
            atoms[i] = _swung(atoms, i, angle)
        try:
            swung = replace(structure, coordinates=atoms)
            structure = repair(swung, seed=seed, minimize=minimize, ranges=ranges)
        except ChemistryError:
            continue
    return structure


def _swung(atoms: np.ndarray, i: int, angle: float) -> np.ndarray:
    """Residue i, turned about its backbone to the side that has more room."""
    others = np.delete(atoms, i, axis=0).reshape(-1, 3)
    tree = KDTree(others[np.isfinite(others[:, 0])])
    pivot, axis = atoms[i, O3], atoms[i, O3] - atoms[i, O5]
    turn = np.radians(angle) * axis / np.linalg.norm(axis)

    def crowding(residue: np.ndarray) -> float:
        distances, _ = tree.query(residue[np.isfinite(residue[:, 0])])
        return float(np.square((CROWDED - distances).clip(0)).sum())

    sides = [atoms[i].copy(), atoms[i].copy()]
    for sign, side in zip((1, -1), sides, strict=True):
        rotation = Rotation.from_rotvec(sign * turn).as_matrix()
        side[C5:] = (side[C5:] - pivot) @ rotation.T + pivot
    return min(sides, key=crowding)
