"""From a network's estimate, or anyone's model, to a structure of valid chemistry."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from e2efold.errors import ChemistryError, InputError
from e2efold.molecule.chemistry import IDEAL_NUCLEOTIDES, NORTH, SOUTH, intended_links
from e2efold.molecule.estimate import Estimate
from e2efold.molecule.nucleotides import C5, GLYCOSIDIC_N, SLOTS
from e2efold.molecule.pairs import CAN_PAIR
from e2efold.molecule.restraints import OUTSIDE, Ranges
from e2efold.molecule.sequence import UNKNOWN
from e2efold.molecule.structure import Structure, default_residue_ids
from e2efold.refine.distograms import (
    DistanceSample,
    embedding,
    likely_puckers,
    likely_torsions,
)
from e2efold.refine.folding import Goal, Stage, fold
from e2efold.refine.kinematics import IdealChain, lay_on, residue_shapes
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.chemistry import (
    CLOSEST_CONTACT,
    Fault,
    chemistry_faults,
    summarize_faults,
)
from e2efold.secondary.decoding import decode

A_FORM = np.radians([-66.0, 174.0, 54.0, 81.0, -151.0, -72.0, -161.0])
"""The `TORSIONS` of a helix."""
A_FORM_STRENGTHS = (0.5, 0.5, 0.5, 0.5, 4.0, 0.5, 0.5)
"""Epsilon is held best: on its far side the phosphate jams against the sugar."""

FOLDING = (
    Stage(40, closure=1, broad=1, tether=0, pairs=0.3, torsions=5),
    Stage(50, closure=3, sharp=1, tether=0, torsions=7, spheres=3),
    Stage(50, closure=20, sharp=1, tether=0, pairs=2, torsions=7, atoms=10),
    Stage(60, closure=500, sharp=0.6, tether=0, pairs=2, torsions=7, atoms=50),
)
"""Links start slack and atoms bodiless, so that strands can pass through each other."""
REPAIRING = (
    Stage(20, closure=1),
    Stage(30, closure=5, spheres=5),
    Stage(40, closure=20, atoms=10),
    Stage(60, closure=300, atoms=50),
)
"""The same course, tethered to the atoms that were given."""
ATTEMPTS = 20
"""By the last, the restraints keep about 1% of their weight."""
LOCAL_DISTRUST, DISTRUST = 0.3, 0.8
"""What each failure leaves of the trust in residues near a fault, and in all."""
PULLS, YIELDING = 2, 0.4
"""How often a fold is pulled again towards unmet ranges, and what trust each leaves."""
TORSION_NOISE, SHIFT_NOISE = 0.3, 0.7
"""In radians and Å: how much harder each attempt shakes the residues of a fault."""
LIKELY_PAIR = (0.5,) * 3
"""A pair is imposed if it is likelier than not, in each of three nested layers."""
CLEARLY_SOUTH = 0.5
"""C2'-endo is the rare pucker, so it must cut the squared error to this share."""
AMBER_SPRINGS = (3.0, 50.0, 2000.0)
"""In kcal/mol/Å². The last all but freezes the heavy atoms."""


def build(estimate: Estimate, *, seed: int = 0, minimize: bool = True) -> Structure:
    """Fold ideal nucleotides under an estimate's restraints, then minimise them."""
    random = np.random.default_rng(seed)
    rough = estimate.structure
    numbered = replace(rough, residue_ids=default_residue_ids(rough.sequence))
    if estimate.restraints is None:
        built = repair(numbered, seed=seed, minimize=minimize, ranges=estimate.ranges)
    else:
        goal = goal_of(estimate, random)
        traces = [rough.coordinates]
        if len(rough) > 3:
            scaled = embedding(estimate.restraints)
            traces += [scaled, -scaled]
        starts = [posed(goal, goal.torsions, trace) for trace in traces]
        built = settle(numbered, goal, starts, FOLDING, random, minimize)
    return replace(rough, coordinates=built.coordinates)


def repair(
    structure: Structure,
    *,
    seed: int = 0,
    minimize: bool = True,
    obstacles: np.ndarray | None = None,
    ranges: Ranges | None = None,
) -> Structure:
    """Give a structure all its atoms and valid chemistry, moving it little.

    It keeps clear of the atoms (n, 3) of `obstacles`.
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
    return settle(structure, goal, [start], REPAIRING, random, minimize)


def goal_near(structure: Structure) -> Goal:
    """Stay at a structure's atoms, and lean to A-form where they leave a choice."""
    return Goal(
        structure.sequence.codes,
        intended_links(structure),
        fitted_puckers(structure),
        np.tile(A_FORM, (len(structure), 1)),
        np.tile(A_FORM_STRENGTHS, (len(structure), 1)),
        find_base_pairs(structure),
        structure.coordinates,
    )


def goal_of(estimate: Estimate, random: np.random.Generator) -> Goal:
    """What an estimate that has restraints asks for."""
    assert estimate.restraints is not None
    sequence = estimate.structure.sequence
    torsions, certainty = likely_torsions(estimate.restraints)
    possible = CAN_PAIR[np.ix_(sequence.codes, sequence.codes)]
    return Goal(
        sequence.codes,
        sequence.linked,
        likely_puckers(estimate.restraints),
        torsions,
        certainty**2,
        decode(estimate.pair_probabilities * possible, LIKELY_PAIR),
        estimate.structure.coordinates,
        DistanceSample.draw(estimate.restraints, random),
        ranges=estimate.ranges,
    )


def settle(
    like: Structure,
    goal: Goal,
    starts: list[np.ndarray],
    stages: tuple[Stage, ...],
    random: np.random.Generator,
    minimize: bool,
    attempts: int = ATTEMPTS,
) -> Structure:
    """Fold until the chemistry is valid. The result is named and numbered as `like`.

    Where a fault remains, the next attempt starts from displaced residues and trusts
    their restraints far less, so the rest of the model is not given up with them.
    Where one of the user's ranges is not met, the next trusts all else less.
    """
    trust, course = np.ones(len(like)), stages[-3:]
    valid: list[tuple[int, Structure]] = []
    for attempt in range(attempts):
        sites = fold(goal, starts, stages, trust)
        structure = replace(like, coordinates=sites[:, :SLOTS])
        faults = _faults(structure, goal)
        if minimize and not faults:
            structure, faults = amber_minimized(structure, goal)
        if not faults:
            valid.append((_unmet(structure, goal), structure))
            if not valid[-1][0] or len(valid) > PULLS:
                break
            trust *= YIELDING
            starts, stages = [sites], course
            continue
        troubled = np.unique([i for fault in faults for i in fault.residues])
        trust[(troubled[:, None] + [-1, 0, 1]).clip(0, len(like) - 1)] *= LOCAL_DISTRUST
        troubled = troubled[goal.moving[troubled]]
        noise = random.normal(0, TORSION_NOISE * attempt, goal.torsions.shape)
        torsions = goal.torsions + noise
        shifts = random.normal(0, SHIFT_NOISE * attempt, (len(like), 1, 3))
        sites[troubled] = posed(goal, torsions, sites[:, :SLOTS] + shifts)[troubled]
        trust *= DISTRUST
        starts, stages = [sites], stages[-2:]
    if valid:
        return min(valid, key=lambda own: own[0])[1]
    raise ChemistryError(
        f"After {attempts} attempts the chemistry is still not valid: "
        f"{summarize_faults(faults)}. Another seed may succeed."
    )


def _unmet(structure: Structure, goal: Goal) -> int:
    """How many of the user's ranges that a fold could meet, it does not."""
    if goal.ranges is None:
        return 0
    outcomes = goal.ranges.report(structure).outcomes
    movable = (goal.ranges.residues != OUTSIDE).any(1)
    return sum(own and not one.met for one, own in zip(outcomes, movable, strict=True))


def _faults(structure: Structure, goal: Goal) -> list[Fault]:
    """Of the moving residues themselves, and against the goal's obstacles."""
    moving = goal.moving
    faults = [f for f in chemistry_faults(structure) if moving[list(f.residues)].any()]
    if goal.obstacles is not None:
        present = structure.atom_mask & moving[:, None]
        apart, _ = goal.obstacles.query(structure.coordinates[present])
        for i in np.unique(np.nonzero(present)[0][apart < CLOSEST_CONTACT]).tolist():
            name = "{}:{}{}".format(*structure.residue_ids[i])
            faults.append(Fault("clash with a fixed atom", (i,), name))
    return faults


def amber_minimized(structure: Structure, goal: Goal) -> tuple[Structure, list[Fault]]:
    """Minimise under the weakest springs that keep the chemistry valid."""
    from e2efold.refine.amber import minimized  # OpenMM is slow to import

    for stiffness in AMBER_SPRINGS:
        relaxed = minimized(structure, goal.links, stiffness)
        if not (faults := _faults(relaxed, goal)):
            break
    return relaxed, faults


def posed(goal: Goal, torsions: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Ideal residues with these torsions (L, 7), laid on atoms (L, SLOTS, 3)."""
    shapes = residue_shapes(goal.codes, goal.puckers, goal.pairs)
    return lay_on(IdealChain.bent(shapes, torsions).sites(), atoms)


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
