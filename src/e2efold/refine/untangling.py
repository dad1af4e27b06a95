"""Undoing knots and threadings, by passing one strand through another."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from e2efold.molecule.nucleotides import C4
from e2efold.molecule.pairs import UNPAIRED, BasePairs
from e2efold.molecule.steps import fewest_steps
from e2efold.molecule.structure import Structure
from e2efold.refine.clasps import clasps
from e2efold.refine.goal import Goal
from e2efold.scoring.entanglement import KNOT, tangledness
from e2efold.scoring.faults import Fault

CLEARANCE = 7.0
"""In Å: how far apart the two strands end, each on the other's former side."""
BULGE = 2.5
"""In steps along links and pairs: the width of the part that moves."""
PAIRED_COST, TETHERED_COST = 3.0, 3.0
"""In Å of distance. A helix, or a residue that a map holds, is the last to be moved."""
TRIES, SAME_PLACE = 40, 2
"""Crossings that are tried for each fault, none within so many residues of another."""


def untangling_shifts(
    structure: Structure, goal: Goal, pairs: BasePairs, faults: list[Fault]
) -> np.ndarray:
    """How to move each residue (L, 3), to be rid of as many entanglements as can be.

    Knots come last, since they may go with the threadings. With no `faults`, a knot is
    sought that open links have hidden.
    """
    steps = fewest_steps(goal.links, pairs, limit=4 * BULGE)
    tethered = np.minimum(goal.anchor_strengths, 1) * (goal.density is not None)
    costs = PAIRED_COST * (pairs.partners != UNPAIRED) + TETHERED_COST * tethered
    ease = np.exp(-costs / 2) * goal.moving
    shifts = np.zeros((len(structure), 3))
    least = tangledness(structure, goal.links, pairs)
    faults = faults or [Fault(KNOT, tuple(range(len(structure))), "")]
    for fault in sorted(faults, key=lambda own: own.kind == KNOT):
        points = structure.coordinates[:, C4] + shifts
        crossings = [
            crossing
            for strands in _suspects(fault, points, pairs)
            for crossing in _crossings(*strands, points, steps, costs, goal.moving)
        ]
        for i, j in crossings:
            across = points[j] - points[i]
            across *= 1 + CLEARANCE / np.linalg.norm(across)
            bulges = np.exp(-0.5 * (steps[[i, j]] / BULGE) ** 2) * goal.moving
            shares = ease[[i, j]] * [1, -1] / ease[[i, j]].sum()
            tried = shifts + np.outer(shares @ bulges, across)
            moved = replace(
                structure, coordinates=structure.coordinates + tried[:, None]
            )
            if (left := tangledness(moved, goal.links, pairs)) < least:
                shifts, least = tried, left
                break
        if not least:
            break
    return shifts


def _suspects(
    fault: Fault, points: np.ndarray, pairs: BasePairs
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The two sets of residues of each likely cause, the likeliest first."""
    residues = np.array(fault.residues)
    if fault.kind != KNOT:
        return [(residues[:1], residues)]
    return [*clasps(points, pairs), (residues, residues)]


def _crossings(
    first: np.ndarray,
    second: np.ndarray,
    points: np.ndarray,
    steps: np.ndarray,
    costs: np.ndarray,
    moving: np.ndarray,
) -> list[tuple[int, int]]:
    """Two residues of different strands that could change sides, the easiest first."""
    effort = cdist(points[first], points[second])
    effort += np.minimum(costs[first, None], costs[second])
    possible = (steps[np.ix_(first, second)] > BULGE) & (
        moving[first, None] | moving[second]
    )
    a, b = np.nonzero(possible)
    chosen: list[tuple[int, int]] = []
    for k in np.argsort(effort[possible])[: 50 * TRIES]:
        i, j = sorted((first[a[k]], second[b[k]]))
        if all(max(abs(i - c), abs(j - d)) >= SAME_PLACE for c, d in chosen):
            chosen.append((i, j))
        if len(chosen) == TRIES:
            break
    return chosen
