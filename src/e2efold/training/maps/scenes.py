"""Boxes of atoms: a piece of one molecule, varied, with others packed around it."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial.transform import Rotation

from e2efold.molecule.chemistry import IDEAL_BASES, base_frames
from e2efold.molecule.nucleotides import C1, GLYCOSIDIC_N
from e2efold.training.maps.molecules import NONE, Molecule, chances

BOX = 72
"""The side of a scene, in Å."""
BIN = 2
"""The side, in Å, of the cells that record which space is taken."""
MUTATED_PAIRS, MUTATED_OTHERS = 0.5, 0.15
"""So that a base is told from its density, and not remembered from its place."""
STRETCH = 0.012
"""Voxel sizes are often wrong by a percent or two."""
MIRRORED = 0.06
"""The share of neighbours that are of the wrong hand, and so no nucleotides."""
FEWEST_NUCLEOTIDES = 130
"""Emptier scenes cost as much to simulate, and teach less."""
MOST_NEIGHBOURS = 5


class Scenes:
    """Draws scenes from molecules."""

    def __init__(self, molecules: list[Molecule]) -> None:
        self.molecules, self.chances = molecules, chances(molecules)

    def draw(self, rng: np.random.Generator) -> tuple[Molecule, np.ndarray]:
        """A scene, and which of its nucleotides are true ones."""
        parts = [self._piece(rng, BOX / 2 + rng.normal(0, 6, 3), mirrored=False)]
        true = [np.ones(len(parts[0]), bool)]
        clearance = rng.choice([3, 3, 5, 7])
        for _ in range(MOST_NEIGHBOURS):
            if sum(map(len, parts)) > FEWEST_NUCLEOTIDES and rng.random() < 0.7:
                break
            taken = _taken(Molecule.joined(parts), clearance)
            places = rng.uniform(8, BOX - 8, (20, 3))
            mirrored = rng.random() < MIRRORED
            piece = self._piece(rng, places[taken[_bins(places)].argmin()], mirrored)
            clashing = taken[_bins(_filled(piece.atoms))].any(1)
            parts.append(piece.select(~clashing, ~taken[_bins(piece.protein)]))
            true.append(np.full(len(parts[-1]), not mirrored))
        return Molecule.joined(parts), np.concatenate(true)

    def _piece(
        self, rng: np.random.Generator, place: np.ndarray, mirrored: bool
    ) -> Molecule:
        """What fits in the box when a random nucleotide is turned and put in place."""
        whole = self.molecules[rng.choice(len(self.molecules), p=self.chances)]
        centre = whole.atoms[rng.integers(len(whole)), C1]
        if len(whole.protein) and rng.random() < 0.25:
            centre = whole.protein[rng.integers(len(whole.protein))]
        turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        turn = turn * (1 + rng.normal(0, STRETCH)) + rng.normal(0, STRETCH, (3, 3))
        turn *= -1 if mirrored else 1

        def moved(points: np.ndarray) -> np.ndarray:
            return ((points - centre) @ turn + place).astype(np.float32)

        def inside(points: np.ndarray) -> np.ndarray:
            return (np.abs(moved(points) - BOX / 2) < BOX / 2 + 2).all(-1)

        piece = whole.select(inside(whole.atoms[:, C1]), inside(whole.protein))
        piece = _mutated(piece, rng)
        return replace(piece, atoms=moved(piece.atoms), protein=moved(piece.protein))


def _mutated(molecule: Molecule, rng: np.random.Generator) -> Molecule:
    """Watson-Crick pairs become any such pair; other bases keep their ring system."""
    old, partners = molecule.codes, molecule.neighbours[:, 2]
    codes, luck = old.copy(), rng.random(len(old))
    codes[(partners == NONE) & (luck < MUTATED_OTHERS)] ^= 2  # A and G, or C and U
    first = partners > np.arange(len(old))
    pairs = first & (old + old[partners] == 3) & (luck < MUTATED_PAIRS)
    codes[pairs] = rng.integers(4, size=pairs.sum())
    codes[partners[pairs]] = 3 - codes[pairs]

    changed, atoms = codes != old, molecule.atoms.copy()
    bases = IDEAL_BASES[codes[changed], GLYCOSIDIC_N:]
    turned = bases @ base_frames(atoms[changed]).swapaxes(1, 2)
    atoms[changed, GLYCOSIDIC_N:] = turned + atoms[changed, GLYCOSIDIC_N, None]
    return replace(molecule, atoms=atoms, codes=codes)


def _filled(atoms: np.ndarray) -> np.ndarray:
    """With C1' standing in for missing atoms."""
    return np.where(np.isnan(atoms), atoms[:, C1, None], atoms)


def _bins(points: np.ndarray) -> tuple[np.ndarray, ...]:
    indices = (points / BIN).astype(int).clip(0, BOX // BIN - 1)
    return tuple(np.moveaxis(indices, -1, 0))


def _taken(scene: Molecule, clearance: int) -> np.ndarray:
    grid = np.zeros((BOX // BIN,) * 3, bool)
    grid[_bins(_filled(scene.atoms))] = grid[_bins(scene.protein)] = True
    return maximum_filter(grid, clearance)
