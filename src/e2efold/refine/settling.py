"""Folding again and again, until a model is valid and holds what the user stated."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from e2efold.errors import ChemistryError
from e2efold.molecule.nucleotides import C1, SLOTS
from e2efold.molecule.restraints import OUTSIDE
from e2efold.molecule.structure import Structure
from e2efold.refine.folding import fold
from e2efold.refine.goal import Goal, Stage
from e2efold.refine.kinematics import IdealChain, lay_on, residue_shapes
from e2efold.refine.untangling import untangling_shifts
from e2efold.scoring.backbone import suiteness
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.chemistry import (
    CLOSEST_CONTACT,
    local_faults,
)
from e2efold.scoring.entanglement import find_entanglements
from e2efold.scoring.faults import Fault, summarize_faults

ATTEMPTS = 20
"""By the last, the restraints near a lasting fault have no weight left."""
LOCAL_DISTRUST, DISTRUST = 0.3, 0.9
"""What each failure leaves of the trust in residues near a fault, and in all."""
PULLS, YIELDING = 2, 0.4
"""How often a fold is pulled again towards unmet ranges, and what trust each leaves."""
FEW_OUTLIERS, EASED_TRUST = 0.035, 0.2
"""The share of suites that may stay outliers; else, the trust left in them."""
STIFFER = 2.5
"""Of the conformers' walls, when outliers are folded again."""
NEAR_FAULT, FURTHER = 11.0, 3.0
"""In Å: what is folded again around a fault, and what each attempt adds to that."""
NEAR_TANGLE, SHIFTED = 18.0, 0.1
"""The same around a strand that was passed through another, by so many Å or more."""
UNTANGLED_TRUST = 0.2
"""What is left of the trust in a strand that was passed through another."""
TORSION_NOISE, SHIFT_NOISE = 0.3, 0.7
"""In radians and Å: how much harder each attempt shakes the residues of a fault."""
UNDONE_WITHIN, UNDONE_RIM = (2.0, 6.0, 20.0), 6.0
"""In Å from a fault that AMBER made: where each try undoes it, and where that fades."""


def settle(
    like: Structure,
    goal: Goal,
    start: np.ndarray,
    stages: tuple[Stage, ...],
    random: np.random.Generator,
    minimize: bool,
    attempts: int = ATTEMPTS,
) -> Structure:
    """Fold until the chemistry is valid. The result is named and numbered as `like`.

    Where a fault remains, the next attempt starts from displaced residues and trusts
    their restraints far less, so the rest of the model is not given up with them.
    Where a range or pair of the user's is not met, the next trusts all else less.
    """
    local, trust, course = goal, np.ones(len(like)), stages[-3:]
    valid: list[tuple[tuple[int, int], Structure]] = []
    for attempt in range(attempts):
        sites = _eased(like, goal, fold(local, start, stages, trust), stages, trust)
        structure = replace(like, coordinates=sites[:, :SLOTS])
        faults, tangles = faults_of(structure, goal), _tangles(structure, goal)
        if not faults and len(tangles) <= goal.tangles:
            finished = structure
            if minimize:
                finished, faults = amber_minimized(structure, goal)
            if not faults:
                valid.append(((len(tangles), _unmet(finished, goal)), finished))
                if not any(valid[-1][0]) or len(valid) > PULLS:
                    break
        local = goal
        if tangles:
            start, stages = _untangled(structure, sites, goal, tangles, trust), course
            shifted = np.linalg.norm((start - sites)[:, C1], axis=1) > SHIFTED
            troubled = np.r_[np.flatnonzero(shifted), _troubled(faults)].astype(int)
            if shifted.any():
                local = _around(goal, start, troubled, NEAR_TANGLE + FURTHER * attempt)
        elif faults:
            start = _shaken(sites, goal, faults, attempt, random)
            _distrust(trust, faults)
            reach, stages = NEAR_FAULT + FURTHER * attempt, stages[-2:]
            local = _around(goal, start, _troubled(faults), reach)
        else:
            trust *= YIELDING
            start, stages = sites, course
    if valid:
        return min(valid, key=lambda own: own[0])[1]
    raise ChemistryError(
        f"After {attempts} attempts the chemistry is still not valid: "
        f"{summarize_faults(faults + tangles)}. Another seed may succeed."
    )


def _shaken(
    sites: np.ndarray,
    goal: Goal,
    faults: list[Fault],
    attempt: int,
    random: np.random.Generator,
) -> np.ndarray:
    troubled = _troubled(faults)
    troubled = troubled[goal.moving[troubled]]
    noise = random.normal(0, TORSION_NOISE * attempt, goal.torsions.shape)
    shifts = random.normal(0, SHIFT_NOISE * attempt, (len(sites), 1, 3))
    shaken = posed(goal, goal.torsions + noise, sites[:, :SLOTS] + shifts)
    sites[troubled] = shaken[troubled]
    return sites


def _around(goal: Goal, sites: np.ndarray, residues: np.ndarray, reach: float) -> Goal:
    """The goal with all fixed but what is near some residues, if that is little."""
    apart = cdist(sites[:, C1], sites[residues, C1]).min(1)
    moving = goal.moving & (apart < reach)
    if goal.density or 2 * moving.sum() > goal.moving.sum():
        return goal
    return goal.confined(sites, moving)


def _eased(
    like: Structure,
    goal: Goal,
    sites: np.ndarray,
    stages: tuple[Stage, ...],
    trust: np.ndarray,
) -> np.ndarray:
    """Fold again around the suites that the restraints hold out of every conformer."""
    if not stages[-1].suites or stages[-1].misfit < np.inf:
        return sites
    model = replace(like, coordinates=sites[:, :SLOTS])
    strained = (suiteness(model) == 0) & goal.closing
    if strained.sum() <= FEW_OUTLIERS * goal.closing.sum():
        return sites
    own = np.r_[strained, False] | np.r_[False, strained]
    near = np.convolve(own, np.ones(5))[2:-2] > 0
    local = goal.confined(sites, near & goal.moving)
    stiff = tuple(
        stage._replace(suites=STIFFER * stage.suites) for stage in stages[-2:]
    )
    return fold(local, sites, stiff, trust * np.where(own, EASED_TRUST, 1))


def _distrust(trust: np.ndarray, faults: list[Fault]) -> None:
    troubled = _troubled(faults)
    trust[(troubled[:, None] + [-1, 0, 1]).clip(0, len(trust) - 1)] *= LOCAL_DISTRUST
    trust *= DISTRUST


def _untangled(
    structure: Structure,
    sites: np.ndarray,
    goal: Goal,
    tangles: list[Fault],
    trust: np.ndarray,
) -> np.ndarray:
    """The next start. What drew the strands that move to their places is distrusted."""
    shifts = untangling_shifts(structure, goal, find_base_pairs(structure), tangles)
    if not shifts.any():
        _distrust(trust, tangles)
    trust *= UNTANGLED_TRUST ** np.tanh(np.linalg.norm(shifts, axis=1) / 2)
    return sites + shifts[:, None]


def _unmet(structure: Structure, goal: Goal) -> int:
    """How many of the user's ranges and pairs that a fold could meet, it does not."""
    firm, unmet = np.broadcast_to(goal.firm, len(structure)), 0
    if stated := {pair for pair in goal.pairs.pairs if firm[pair[0]]}:
        unmet += len(stated - set(find_base_pairs(structure).pairs))
    if goal.ranges is not None:
        outcomes = goal.ranges.report(structure).outcomes
        movable = (goal.ranges.residues != OUTSIDE).any(1)
        unmet += np.sum(movable & [not one.met for one in outcomes])
    return unmet


def _tangles(structure: Structure, goal: Goal) -> list[Fault]:
    return [
        f for f in find_entanglements(structure) if goal.moving[list(f.residues)].any()
    ]


def faults_of(structure: Structure, goal: Goal) -> list[Fault]:
    """Of the moving residues themselves, and against the goal's obstacles."""
    moving = goal.moving
    faults = [f for f in local_faults(structure) if moving[list(f.residues)].any()]
    if goal.obstacles is not None:
        present = structure.atom_mask & moving[:, None]
        apart, _ = goal.obstacles.query(structure.coordinates[present])
        for i in np.unique(np.nonzero(present)[0][apart < CLOSEST_CONTACT]).tolist():
            name = "{}:{}{}".format(*structure.residue_ids[i])
            faults.append(Fault("clash with a fixed atom", (i,), name))
    return faults


def amber_minimized(structure: Structure, goal: Goal) -> tuple[Structure, list[Fault]]:
    """Minimise a valid structure, but for the places where that makes it invalid."""
    from e2efold.refine.amber import minimized  # OpenMM is slow to import

    def faults_in(model: Structure) -> list[Fault]:
        return faults_of(model, goal) + _tangles(model, goal)[goal.tangles :]

    relaxed = minimized(structure, goal.links)
    for reach in UNDONE_WITHIN:
        if not (faults := faults_in(relaxed)):
            return relaxed, []
        relaxed = _undone(relaxed, structure, _troubled(faults), reach)
    return relaxed, faults_in(relaxed)


def _undone(
    after: Structure, before: Structure, residues: np.ndarray, reach: float
) -> Structure:
    """Atoms go back as they were near some residues, and less so further away."""
    present, atoms = before.atom_mask, before.coordinates.copy()
    apart, _ = KDTree(atoms[residues][present[residues]]).query(atoms[present])
    kept = ((apart - reach) / UNDONE_RIM).clip(0, 1)[:, None]
    atoms[present] += kept * (after.coordinates - atoms)[present]
    return replace(after, coordinates=atoms)


def _troubled(faults: list[Fault]) -> np.ndarray:
    return np.unique([i for fault in faults for i in fault.residues])


def posed(goal: Goal, torsions: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Ideal residues with these torsions (L, 7), laid on atoms (L, SLOTS, 3)."""
    shapes = residue_shapes(goal.codes, goal.puckers, goal.pairs)
    return lay_on(IdealChain.bent(shapes, torsions).sites(), atoms)
