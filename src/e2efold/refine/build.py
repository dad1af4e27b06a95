"""From a network's estimate, or anyone's model, to a structure of valid chemistry."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from e2efold.errors import InputError
from e2efold.molecule.chemistry import IDEAL_NUCLEOTIDES, NORTH, SOUTH, intended_links
from e2efold.molecule.estimate import Estimate
from e2efold.molecule.nucleotides import C5, GLYCOSIDIC_N, SLOTS
from e2efold.molecule.pairs import UNPAIRED, BasePairs
from e2efold.molecule.restraints import Ranges
from e2efold.molecule.sequence import UNKNOWN
from e2efold.molecule.structure import Structure, default_residue_ids
from e2efold.refine.assembly import ALOOF, Assembly
from e2efold.refine.bodies import Bodies
from e2efold.refine.distograms import (
    DistanceSample,
    embedding,
    least_distances,
    likely_puckers,
    likely_torsions,
)
from e2efold.refine.goal import Goal, Stage
from e2efold.refine.kinematics import IdealChain, lay_on, residue_shapes
from e2efold.refine.noncanonical import likely_noncanonical
from e2efold.refine.settling import faults_of, posed, settle
from e2efold.refine.suites import conformer_torsions
from e2efold.refine.untangling import untangling_shifts
from e2efold.scoring.backbone import NAMES, suite_names, suiteness
from e2efold.scoring.base_pairs import find_base_pairs, possible_pairs
from e2efold.scoring.entanglement import find_entanglements, tangledness
from e2efold.secondary.decoding import decode

A_FORM = np.radians([-66.0, 174.0, 54.0, 81.0, -151.0, -72.0, -161.0])
"""The `TORSIONS` of a helix."""
A_FORM_STRENGTHS = (0.5, 0.5, 0.5, 0.5, 4.0, 0.5, 0.5)
"""Epsilon is held best: on its far side the phosphate jams against the sugar."""

CONFORMER_STRENGTH = 6.0
"""So that a model's sound suites come out nearer to their conformers, not further."""

_FOLDING = partial(Stage, 40, sharp=1, tether=0, torsions=7)
FOLDING = (
    _FOLDING(closure=3, pairs=1.6, spheres=3),
    _FOLDING(closure=40, pairs=4, atoms=10),
    _FOLDING(closure=150, pairs=4.8, atoms=20, suites=30, sharp=0.6),
    _FOLDING(closure=500, pairs=4.8, atoms=50, suites=150, sharp=0.6)._replace(
        steps=50
    ),
)
"""From an assembly. Links start slack and atoms coarse, so that nothing snags.
Conformers come last, since most suites find one by themselves."""
TYPICAL_LENGTH, STIFFNESSES = 100, (0.6, 2.0)
"""The length that those weights are for, and the least and most that scales them."""
REPAIRING = (
    Stage(20, closure=1),
    Stage(30, closure=5, spheres=5),
    Stage(40, closure=20, atoms=10, torsions=2, suites=30, misfit=0.45),
    Stage(60, closure=300, atoms=50, torsions=2, suites=100, misfit=0.45),
)
"""The same course, tethered to the atoms that were given."""
SCALED_LENGTHS = range(4, 451)
"""For these, classical scaling gives further starts. Most distances of a longer RNA are
beyond the distograms."""
UNTANGLINGS = 2
"""Tried on the rigid bodies, where they are cheap."""
LOOSENING = (1.0, 0.2)
"""The strength of the tethers, and the next if that leaves the suites worse off."""
LIKELY_PAIR = (0.5,) * 3
"""A pair is imposed if it is likelier than not, in each of three nested layers."""
CLEARLY_SOUTH = 0.5
"""C2'-endo is the rare pucker, so it must cut the squared error to this share."""


def build(estimate: Estimate, *, seed: int = 0, minimize: bool = True) -> Structure:
    """Fold ideal nucleotides under an estimate's restraints, then minimise them."""
    random = np.random.default_rng(seed)
    rough = estimate.structure
    numbered = replace(rough, residue_ids=default_residue_ids(rough.sequence))
    if estimate.restraints is None:
        goal = replace(goal_near(numbered), ranges=estimate.ranges, tangles=0)
        start = posed(goal, numbered.torsions(), numbered.coordinates)
        built = settle(numbered, goal, start, REPAIRING, random, minimize)
    else:
        goal = goal_of(estimate, random)
        start = assembled(estimate, goal, random)
        built = settle(numbered, goal, start, _stages(len(rough)), random, minimize)
    return replace(rough, coordinates=built.coordinates)


def _stages(length: int) -> tuple[Stage, ...]:
    """More distances pull on each residue of a longer RNA, so its chain is stiffer."""
    scale = float(np.clip(length / TYPICAL_LENGTH, *STIFFNESSES))
    first, *others = FOLDING
    return first, *(
        stage._replace(
            closure=max(scale, 1) ** 0.8 * stage.closure, suites=scale * stage.suites
        )
        for stage in others
    )


def assembled(
    estimate: Estimate, goal: Goal, random: np.random.Generator
) -> np.ndarray:
    """A start (L, SITES, 3) with the shape of the whole."""
    rough, restraints = estimate.structure, estimate.restraints
    rough = replace(rough, residue_ids=default_residue_ids(rough.sequence))
    assert restraints is not None and goal.distances is not None
    paired = goal.pairs.partners != UNPAIRED
    torsions = np.where(paired[:, None], A_FORM, goal.torsions)
    shapes = residue_shapes(
        goal.codes, np.where(paired, NORTH, goal.puckers), goal.pairs
    )
    residues = IdealChain.bent(shapes, torsions).sites()[:, :SLOTS]
    bodies = Bodies.of(residues, goal.codes, goal.pairs)
    least = least_distances(restraints, ALOOF)
    assembly = Assembly(bodies, goal.links, goal.distances, least, goal.ranges, random)
    traces = [rough.coordinates]
    if len(rough) in SCALED_LENGTHS:
        scaled = embedding(restraints)
        traces += [scaled, -scaled]
    poses = [replace(rough, coordinates=pose) for pose in assembly.poses(traces)]
    tangled = [tangledness(pose, goal.links, goal.pairs) for pose in poses]
    best, left = poses[int(np.argmin(tangled))], min(tangled)
    for _ in range(UNTANGLINGS):
        if not left:
            break
        tangles = find_entanglements(best, goal.pairs)
        shifts = untangling_shifts(best, goal, goal.pairs, tangles)
        pose = assembly.pose_near(best.coordinates + shifts[:, None])
        best = replace(best, coordinates=pose)
        left = tangledness(best, goal.links, goal.pairs)
    return posed(goal, goal.torsions, best.coordinates)


def repair(
    structure: Structure,
    *,
    seed: int = 0,
    minimize: bool = True,
    obstacles: np.ndarray | None = None,
    ranges: Ranges | None = None,
) -> Structure:
    """Give a structure all its atoms and valid chemistry, moving it little.

    It keeps clear of the atoms (n, 3) of `obstacles`. Its backbone gets no worse.
    """
    atoms = structure.atom_mask.sum(1)
    if np.median(atoms[atoms > 0]) < 3:
        raise InputError("The model is only a trace: it needs three atoms a residue.")
    structure = structure.select(atoms > 0)
    if (unknown := structure.sequence.letters.find(UNKNOWN)) >= 0:
        name = "{}:{}{}".format(*structure.residue_ids[unknown])
        raise InputError(f"The base of {name} is unknown, so it cannot be built.")
    tree = KDTree(obstacles) if obstacles is not None and len(obstacles) else None
    goal = replace(goal_near(structure), obstacles=tree, ranges=ranges)
    random = np.random.default_rng(seed)
    start = posed(goal, structure.torsions(), structure.coordinates)
    for hold in LOOSENING:
        loosened = replace(goal, anchor_strengths=hold)
        repaired = settle(structure, loosened, start, REPAIRING, random, minimize)
        if not _backbone_worsened(structure, repaired):
            return repaired
    return repaired if faults_of(structure, goal) else structure


def _backbone_worsened(before: Structure, after: Structure) -> bool:
    """By the number of outliers or the mean suiteness, of the suites that both have."""
    both = np.array([suiteness(before), suiteness(after)])
    old, new = both[:, np.isfinite(both).all(0)]
    return bool(new.sum() < old.sum() or np.count_nonzero(new) < np.count_nonzero(old))


def goal_near(structure: Structure) -> Goal:
    """Stay at a structure's atoms and in its conformers, or else lean to A-form."""
    names = np.array(suite_names(structure)[1:], str)[:, None] == NAMES
    kept = conformer_torsions(names.argmax(1), names.any(1))
    return Goal(
        structure.sequence.codes,
        intended_links(structure),
        fitted_puckers(structure),
        np.where(np.isnan(kept), A_FORM, kept),
        np.where(np.isnan(kept), A_FORM_STRENGTHS, CONFORMER_STRENGTH),
        find_base_pairs(structure),
        structure.coordinates,
        tangles=len(find_entanglements(structure)),
    )


def goal_of(estimate: Estimate, random: np.random.Generator) -> Goal:
    """What an estimate that has restraints asks for."""
    restraints, sequence = estimate.restraints, estimate.structure.sequence
    assert restraints is not None
    torsions, certainty = likely_torsions(restraints)
    possible = possible_pairs(sequence)
    stated = estimate.pairs or BasePairs(len(sequence))
    firm = stated.partners != UNPAIRED
    others = estimate.pair_probabilities * (possible & ~firm & ~firm[:, None])
    kept = [pair for pair in stated.pairs if possible[pair]]
    pairs = BasePairs.from_pairs(
        len(sequence), [*kept, *decode(others, LIKELY_PAIR).pairs]
    )
    return Goal(
        sequence.codes,
        sequence.linked,
        likely_puckers(restraints),
        torsions,
        certainty**2,
        pairs,
        estimate.structure.coordinates,
        DistanceSample.draw(restraints, random),
        ranges=estimate.ranges,
        firm=firm,
        noncanonical=likely_noncanonical(
            restraints.noncanonical, sequence.codes, pairs
        ),
    )


def fitted_puckers(structure: Structure) -> np.ndarray:
    """C2'-endo where that fits the sugar clearly better."""
    codes, sugar = structure.sequence.codes, slice(C5, GLYCOSIDIC_N + 1)
    atoms = np.full_like(structure.coordinates, np.nan)
    atoms[:, sugar] = structure.coordinates[:, sugar]
    errors = []
    for pucker in (NORTH, SOUTH):
        ideal = lay_on(IDEAL_NUCLEOTIDES[codes, pucker, :SLOTS], atoms)
        errors.append(np.nansum((ideal - atoms) ** 2, axis=(1, 2)))
    return (errors[SOUTH] < CLEARLY_SOUTH * errors[NORTH]).astype(int)
