"""The hydrogens that a force field needs, in further slots of each residue."""

import numpy as np

from e2efold.molecule import geometry
from e2efold.molecule.chemistry import ELEMENTS, neighbours
from e2efold.molecule.nucleotides import ATOM_MASK, ATOM_NAMES, O5, SLOTS, P
from e2efold.molecule.structure import Structure

BACKBONE_HYDROGENS = "O5' O3' C5' C5' C4' C3' C2' O2' C1'"
BASE_HYDROGENS = {
    "A": "C8 C2 N6 N6",
    "C": "C5 C6 N4 N4",
    "G": "C8 N1 N2 N2",
    "U": "C5 C6 N3",
}
"""The atom that carries each hydrogen. The first two are only at a chain's ends."""
HYDROGEN_DIRECTIONS: dict[tuple[int, int], list[tuple[float, ...]]] = {
    (1, 1): [(-0.33, -0.94, 0)],  # hydroxyl
    (1, 2): [(-0.5, 0.87, 0), (-0.5, -0.87, 0)],  # amine
    (2, 2): [(-0.33, -0.47, 0.82), (-0.33, -0.47, -0.82)],  # methylene
}
"""By the numbers of heavy neighbours and of hydrogens, in the neighbours' frame."""

CARRIERS = [
    [ATOM_NAMES[base].index(name) for name in f"{BACKBONE_HYDROGENS} {own}".split()]
    for base, own in BASE_HYDROGENS.items()
]
"""The same as slots, for each of the `BASES`."""
ALL_SLOTS = SLOTS + max(map(len, CARRIERS))


def atoms_present(codes: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Shape (L, ALL_SLOTS). A chain ends in hydroxyls, with no 5' phosphate."""
    counts = np.array([len(own) for own in CARRIERS])[codes, None]
    present = np.hstack([ATOM_MASK[codes], np.arange(ALL_SLOTS - SLOTS) < counts])
    present[:, SLOTS], present[:, SLOTS + 1] = np.r_[True, ~links], np.r_[~links, True]
    present[present[:, SLOTS], :O5] = False
    return present


def with_hydrogens(structure: Structure) -> np.ndarray:
    """Coordinates (L, ALL_SLOTS, 3), as if each residue were both ends of a chain."""
    places = np.full((len(structure), ALL_SLOTS, 3), np.nan)
    places[:, :SLOTS] = structure.coordinates
    for code, carriers in enumerate(CARRIERS):
        these = structure.sequence.codes == code
        atoms = structure.coordinates[these].swapaxes(0, 1)
        for slot in dict.fromkeys(carriers):
            length = 1.09 if ELEMENTS[code, slot] == "C" else 1.0
            directions = _directions(atoms, code, slot, carriers.count(slot))
            for k, direction in enumerate(directions, SLOTS + carriers.index(slot)):
                places[these, k] = atoms[slot] + length * direction
    return places


def _directions(atoms: np.ndarray, code: int, slot: int, count: int) -> list:
    """Of the `count` hydrogens on one slot of residues (SLOTS, n, 3)."""
    bonded = [other for other in neighbours(code, slot) if other != P]
    if (len(bonded), count) not in HYDROGEN_DIRECTIONS:
        return [geometry.unit(geometry.unit(atoms[slot] - atoms[bonded]).sum(0))]
    beyond = [other for other in neighbours(code, bonded[0]) if other != slot]
    axes = geometry.frame(atoms[slot], *atoms[(bonded + beyond)[:2]])
    return [axes @ direction for direction in HYDROGEN_DIRECTIONS[len(bonded), count]]
