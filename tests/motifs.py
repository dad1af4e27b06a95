"""Base pairs, quartets and tangles that are built from their definitions."""

import numpy as np
from made_up import DUPLEX, folded
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from e2efold.molecule.chemistry import (
    IDEAL_NUCLEOTIDES,
    NORTH,
    base_frames,
    in_base_frame,
)
from e2efold.molecule.nucleotides import ATOM_NAMES, GLYCOSIDIC_N, SLOTS
from e2efold.molecule.sequence import LETTERS, RnaSequence
from e2efold.molecule.structure import Structure


def together(*parts):
    chains = tuple(chain for part in parts for chain in part.sequence.chains)
    atoms = np.concatenate([part.coordinates for part in parts])
    return Structure.from_coordinates(RnaSequence(chains), atoms)


def flat(letter):
    """A nucleotide whose base lies in the plane z = 0."""
    atoms = IDEAL_NUCLEOTIDES[LETTERS.index(letter), NORTH, :SLOTS]
    return in_base_frame(atoms, atoms)


def lone(letters, residues):
    """Each nucleotide as a chain of its own."""
    return Structure.from_coordinates(RnaSequence(tuple(letters)), np.array(residues))


def bonded_to(first, second, bonds):
    """Lay a flat `second` beside a flat `first`, with bonds such as `N7-N3 N6-O4`."""
    names = [bond.split("-") for bond in bonds.split()]
    here = [ATOM_NAMES[first].index(name) for name, _ in names]
    there = [ATOM_NAMES[second].index(name) for _, name in names]
    fixed, free = flat(first), flat(second)

    def placed(motion, face):
        turn = Rotation.from_euler("xz", [np.pi * face, motion[0]])
        return free @ turn.as_matrix().T + (*motion[1:], 0)

    def strain(motion, face):
        atoms = placed(motion, face)
        lengths = np.linalg.norm(fixed[here] - atoms[there], axis=-1)
        centres = [np.nanmean(x[GLYCOSIDIC_N:], axis=0) for x in (fixed, atoms)]
        gaps = np.linalg.norm(
            fixed[GLYCOSIDIC_N:, None] - atoms[GLYCOSIDIC_N:], axis=-1
        )
        crowding = np.nansum((2.9 - gaps).clip(0))
        apart = np.linalg.norm(np.subtract(*centres))
        return [*(lengths - 2.9), crowding, 0.03 * (9 - apart)]

    outwards = 3 * fixed[here].mean(0) - 2 * np.nanmean(fixed[GLYCOSIDIC_N:], axis=0)
    fits = [
        (least_squares(strain, [turn, *outwards[:2]], args=[face], max_nfev=30), face)
        for turn in (0, 2, 4)
        for face in (0, 1)
    ]
    best, face = min(fits, key=lambda fit: fit[0].cost)
    return placed(best.x, face)


def pair_of(first, second, bonds):
    return lone(first + second, [flat(first), bonded_to(first, second, bonds)])


def with_hoogsteen_partner():
    """The duplex, and a U in the major groove at its A4."""
    duplex = folded(*DUPLEX)
    adenine = duplex.coordinates[3]
    atoms = bonded_to("A", "U", "N7-N3 N6-O4") @ base_frames(adenine).T
    return together(duplex, lone("U", [atoms + adenine[GLYCOSIDIC_N]]))


def quartet():
    """Four guanines about an axis, with the bonds N1-O6 and N2-N7."""
    guanine, slot = flat("G"), ATOM_NAMES["G"].index
    turns = Rotation.from_euler("z", np.arange(4)[:, None] * np.pi / 2).as_matrix()

    def ring(centre):
        return (guanine - (*centre, 0)) @ turns

    def strain(centre):
        a, b, *_ = ring(centre)
        bonds = a[[slot("N1"), slot("N2")]] - b[[slot("O6"), slot("N7")]]
        return np.linalg.norm(bonds, axis=-1) - 2.9

    start = 2.5 * guanine[slot("O6"), :2] - 1.5 * guanine[slot("C6"), :2]
    fits = []
    for _ in range(2):
        fit = least_squares(strain, start)
        fits.append((np.abs(fit.x - start).sum() + fit.cost, ring(fit.x)))
        turns = turns.swapaxes(1, 2)
    return lone("GGGG", min(fits, key=lambda fit: fit[0])[1])
