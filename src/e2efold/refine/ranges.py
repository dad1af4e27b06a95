"""The user's distance ranges, as an energy and as a change to a network's beliefs."""

from dataclasses import replace

import numpy as np

from e2efold.molecule.estimate import DISTANCE_CENTRES, DISTOGRAM_ATOMS, Restraints
from e2efold.molecule.nucleotides import GLYCOSIDIC_N
from e2efold.molecule.restraints import OUTSIDE, Ranges
from e2efold.refine.kinematics import SITES
from e2efold.refine.terms import softened

R = dict(stiff=30.0, give=2.0, soft=2.0, q=0.6, floor=1e-3, slack=0.0)


class RangeWalls:
    """No energy within each range, and a spring outside it. For one start."""

    def __init__(self, ranges: Ranges, trust: np.ndarray) -> None:
        self._sites = (SITES * ranges.residues + ranges.slots).clip(0)
        self._free = (ranges.residues != OUTSIDE)[..., None]
        self._places, self._bounds = np.nan_to_num(ranges.places), ranges.bounds.T
        trusted = np.append(trust, 1)[ranges.residues].min(-1)
        self._stiffness = R["stiff"] * trusted

    def __call__(self, points: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        ends = np.where(self._free, points[..., 0].T[self._sites], self._places)
        vectors = ends[:, 0] - ends[:, 1]
        distances = np.linalg.norm(vectors, axis=1) + 1e-6
        strains = distances - distances.clip(*self._bounds)
        energies, pulls = softened(strains**2, self._stiffness, R["give"])
        vectors *= (pulls * strains / distances)[:, None]
        slopes = np.stack([vectors, -vectors], 1) * self._free
        np.add.at(gradient[..., 0].T, self._sites, slopes)
        return np.array([energies.sum()], np.float32)


def conditioned(restraints: Restraints, ranges: Ranges) -> Restraints:
    """Distograms that respect the ranges, by the triangle inequality.

    If i touches j, then all that is near i is near all that is near j, so whole helices
    are drawn together, and the distances that held them apart are given up.
    """
    distances = restraints.distances.copy()
    chances = np.exp(distances[DISTOGRAM_ATOMS.index(GLYCOSIDIC_N)])
    spans = DISTANCE_CENTRES[(chances.cumsum(-1) < R["q"]).sum(-1).clip(max=39)]
    np.fill_diagonal(spans, 0)
    upper, lower = np.full_like(spans, np.inf), np.zeros_like(spans)
    inside = ranges.inside
    for (i, j), (least, most) in zip(
        ranges.residues[inside], ranges.bounds[inside], strict=True
    ):
        detour = spans[i][:, None] + spans[j]
        np.minimum(upper, most + R["slack"] + R.get("k", 1) * detour, out=upper)
        np.maximum(lower, least - detour, out=lower)
    upper, lower = np.minimum(upper, upper.T), np.maximum(lower, lower.T)
    centres = DISTANCE_CENTRES.astype(np.float32)
    beyond = centres - centres.clip(*np.float32([lower, upper])[..., None])
    distances -= np.log1p(np.square(beyond / R["soft"])) * 3
    for own in distances:
        own -= own.max(-1, keepdims=True)
        own -= np.log(np.exp(own).sum(-1, keepdims=True))
    return replace(restraints, distances=distances)
