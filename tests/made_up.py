"""Structures, estimates and maps made from nothing, for the tests of refinement."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from e2efold.formats.maps import DensityMap
from e2efold.molecule.chemistry import IDEAL_BASES, NORTH, ideal_partner
from e2efold.molecule.estimate import (
    DISTANCE_CENTRES,
    DISTOGRAM_ATOMS,
    TORSION_CENTRES,
    Distograms,
    Estimate,
    Restraints,
)
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.refine.build import A_FORM
from e2efold.refine.goal import Goal, Stage
from e2efold.refine.settling import posed, settle
from e2efold.scoring.base_pairs import find_base_pairs

HAIRPIN = "GGCAGCCAGACUUCGGUCUGGCUGCCAAUA", "(((((((((((....)))))))))))...."
DUPLEX = "GGCAUCGAUGCC&GGCAUCGAUGCC", "((((((((((((&))))))))))))"


@cache
def folded(letters, brackets):
    """Wind ideal nucleotides into a helix by their pairs and A-form torsions alone."""
    sequence, pairs = (
        RnaSequence.from_string(letters),
        BasePairs.from_dot_bracket(brackets),
    )
    length, turn = len(sequence), sum(pairs.pairs[0]) / 2
    atoms = IDEAL_BASES[sequence.codes]
    for i, j in pairs.pairs:
        atoms[j] = ideal_partner(*sequence.codes[[i, j]])
    for i in range(length):
        step = turn - abs(i - turn)
        if i > turn and pairs.partners[i] < 0:
            atoms[i] = ideal_partner(3 - sequence.codes[i], sequence.codes[i])
        twist = Rotation.from_euler("z", 33 * step, degrees=True).as_matrix()
        atoms[i] = (atoms[i] + (5, -1.5, 3.2 * step)) @ twist.T
    torsions = np.tile(A_FORM, (length, 1))
    strengths = np.where(pairs.partners >= 0, 1.0, 0.1)[:, None].repeat(7, 1)
    puckers = np.full(length, NORTH)
    goal = Goal(
        sequence.codes, sequence.linked, puckers, torsions, strengths, pairs, atoms
    )
    stages = (
        Stage(100, closure=3, tether=0, torsions=30),
        Stage(100, closure=10, tether=0, torsions=30, spheres=3),
        Stage(100, closure=300, tether=0, torsions=30, atoms=30),
    )
    like = Structure.from_coordinates(sequence, atoms)
    start = posed(goal, torsions, atoms)
    return settle(like, goal, start, stages, np.random.default_rng(0), minimize=False)


def shaken(structure, deviation, seed=0):
    noise = np.random.default_rng(seed).normal(
        0, deviation, structure.coordinates.shape
    )
    return replace(structure, coordinates=structure.coordinates + noise)


def tumbled(structure, seed=0):
    random = np.random.default_rng(seed)
    rotation = Rotation.from_quat(random.normal(size=4)).as_matrix()
    return structure.moved(rotation, random.normal(0, 60, 3))


def estimate_of(structure, deviation=1.5, blur=0.08):
    """Blurred true distances and torsions, with rough coordinates."""
    atoms = structure.coordinates[:, DISTOGRAM_ATOMS].swapaxes(0, 1)
    i, j = np.triu_indices(len(structure))
    distances = np.linalg.norm(atoms[:, i] - atoms[:, j], axis=-1).clip(2.5, 90)
    errors = np.log(distances[..., None] / DISTANCE_CENTRES) / blur
    torsions = np.where(np.isnan(structure.torsions()), A_FORM, structure.torsions())
    restraints = Restraints(
        Distograms.of_triangle(_normalised(-0.5 * errors**2)),
        _normalised(10 * np.cos(torsions[..., None] - TORSION_CENTRES)),
    )
    pairs = find_base_pairs(structure).matrix
    return Estimate(shaken(structure, deviation), pairs, restraints)


def _normalised(logits):
    return (logits - np.log(np.exp(logits).sum(-1, keepdims=True))).astype(np.float32)


def map_of(structure, resolution=6.0, voxels=(2.0, 2.0, 2.0), padding=16.0):
    """Equal Gaussian atoms and a little noise, with none of the product's own code."""
    atoms = structure.coordinates[structure.atom_mask]
    low, high = atoms.min(0) - padding, atoms.max(0) + padding
    x, y, z = (
        np.exp(
            -0.5
            * ((np.arange(a, b, step) - along[:, None]) / (0.225 * resolution)) ** 2
        )
        for a, b, step, along in zip(low, high, voxels, atoms.T, strict=True)
    )
    values = np.einsum("ni,nj,nk->ijk", x, y, z, optimize=True)
    values += np.random.default_rng(0).normal(0, 0.03 * values.max(), values.shape)
    return DensityMap(
        values.astype(np.float32), np.column_stack([np.diag(voxels), low])
    )


def write_map(
    path, density, *, axes=(0, 1, 2), start=None, angles=(90, 90, 90), label=""
):
    """Write MRC2014 by hand. `axes` are those of the columns, rows and sections.

    The grid is placed by the ORIGIN field unless `start`, in voxels, is given.
    """
    values = density.values.transpose(axes)
    header = np.zeros(256, "<i4")
    floats = header.view("<f4")
    header[:4] = *values.shape, 2
    header[7:10] = density.values.shape
    floats[10:16] = *(density.voxel_sizes * density.values.shape), *angles
    header[16:19] = np.add(axes, 1)
    floats[19:22] = values.min(), values.max(), values.mean()
    header[22] = 1
    if start is None:
        floats[49:52] = density.transform[:, 3]
    else:
        header[4:7] = np.take(start, axes)
    header[52:56] = np.frombuffer(b"MAP DD\0\0" + bytes(4) + b"\1\0\0\0", "<i4")
    header[56:76] = np.frombuffer(label.encode().ljust(80), "<i4")
    path.write_bytes(header.tobytes() + values.astype("<f4").tobytes("F"))
    return path


def designed(length, seed=0):
    """The letters and pairs of helices that are joined by loops and junctions."""
    random = np.random.default_rng(seed)

    def loop(size):
        return "".join(random.choice(list("AAAUC"), size)), "." * size

    def branch(size):
        stem = min(random.integers(5, 9), (size - 4) // 2)
        inside = size - 2 * stem
        if inside < 14:
            parts = [loop(inside)]
        elif inside < 45:
            parts = [loop(1), branch(inside - 3), loop(2)]
        else:
            first = random.integers(inside // 3, 2 * inside // 3) - 3
            parts = [
                loop(2),
                branch(first),
                loop(2),
                branch(inside - first - 6),
                loop(2),
            ]
        letters, marks = map("".join, zip(*parts, strict=True))
        left = "".join(random.choice(list("GGCCAU"), stem))
        right = left[::-1].translate(str.maketrans("ACGU", "UGCA"))
        return left + letters + right, "(" * stem + marks + ")" * stem

    return branch(length)
