"""The user's distance ranges, as an energy and as a change to a network's beliefs."""

from dataclasses import replace

import numpy as np

from e2efold.molecule.estimate import (
    DISTANCE_CENTRES,
    DISTOGRAM_ATOMS,
    Distograms,
    Restraints,
)
from e2efold.molecule.nucleotides import C4, GLYCOSIDIC_N
from e2efold.molecule.restraints import OUTSIDE, Ranges
from e2efold.refine.kinematics import SITES
from e2efold.refine.terms import softened

STIFFNESS, GIVE = 180.0, 1.0
"""One restraint has to outpull the many distograms that hold a helix in its place."""
SURE_ENOUGH = 0.6
"""The quantile of a distogram that is taken for the distance. With tighter bounds
than these give, models are squeezed and come out worse."""
SOFTNESS, STEEPNESS = 2.0, 3
"""A distance so many Å beyond its bound loses this many bits of its probability."""
ATOM_SLACK = 3.0
"""In Å. Distograms are of other atoms than most restraints are."""
LEAST_CHANCE = 1e-3
"""So that one restraint that no estimate foresees does not decide between them."""


class RangeWalls:
    """No energy within each range, and a spring outside it. For one start."""

    def __init__(self, ranges: Ranges, trust: np.ndarray) -> None:
        self._sites = (SITES * ranges.residues + ranges.slots).clip(0)
        self._free = (ranges.residues != OUTSIDE)[..., None]
        self._places, self._bounds = np.nan_to_num(ranges.places), ranges.bounds.T
        trusted = np.append(trust, 1)[ranges.residues].min(-1)
        self._stiffness = STIFFNESS * np.sqrt(trusted)  # the last to be given up

    def __call__(self, points: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        ends = np.where(self._free, points[..., 0].T[self._sites], self._places)
        vectors = ends[:, 0] - ends[:, 1]
        distances = np.linalg.norm(vectors, axis=1) + 1e-6
        strains = distances - distances.clip(*self._bounds)
        energies, pulls = softened(strains**2, self._stiffness, GIVE)
        vectors *= (pulls * strains / distances)[:, None]
        slopes = np.stack([vectors, -vectors], 1) * self._free
        np.add.at(gradient[..., 0].T, self._sites, slopes)
        return np.array([energies.sum()], np.float32)


def conditioned(restraints: Restraints, ranges: Ranges) -> Restraints:
    """Distograms that respect the ranges, by the triangle inequality.

    If i touches j, then all that is near i is near all that is near j, so whole helices
    are drawn together, and the distances that held them apart are given up.
    """
    if not ranges.inside.any():
        return restraints
    distograms = restraints.distances
    below = distograms.chances(GLYCOSIDIC_N, -1).cumsum(-1)
    spans = DISTANCE_CENTRES[(below < SURE_ENOUGH).sum(-1)][distograms.rows]
    np.fill_diagonal(spans, 0)
    upper, lower = np.full_like(spans, np.inf), np.zeros_like(spans)
    inside = ranges.inside
    for (i, j), (least, most) in zip(
        ranges.residues[inside], ranges.bounds[inside], strict=True
    ):
        detour = spans[i][:, None] + spans[j]
        np.minimum(upper, most + detour, out=upper)
        np.maximum(lower, least - detour, out=lower)
    upper, lower = np.minimum(upper, upper.T), np.maximum(lower, lower.T)
    centres = DISTANCE_CENTRES.astype(np.float32)
    triangle = np.triu_indices(len(spans))
    bounds = np.array([lower[triangle], upper[triangle]], np.float32)[..., None]
    table = distograms.between(*triangle)
    beyond = centres - centres.clip(*bounds)
    table -= np.log1p(np.square(beyond / SOFTNESS)) * STEEPNESS
    for own in table:
        own -= own.max(-1, keepdims=True)
        own -= np.log(np.exp(own).sum(-1, keepdims=True))
    return replace(restraints, distances=Distograms.of_triangle(table))


def log_likelihood(restraints: Restraints, ranges: Ranges) -> float:
    """How well a network's own distograms foresee the ranges."""
    i, j = ranges.residues[ranges.inside].T
    own = [DISTOGRAM_ATOMS.index(slot) for slot in (C4, GLYCOSIDIC_N)]
    chances = np.exp(restraints.distances.between(i, j)[own]).mean(0)
    least, most = ranges.bounds[ranges.inside].T[..., None]
    within = abs(DISTANCE_CENTRES - DISTANCE_CENTRES.clip(least, most)) < ATOM_SLACK
    return float(np.log((chances * within).sum(1) + LEAST_CHANCE).sum())
