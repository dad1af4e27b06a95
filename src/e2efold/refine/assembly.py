"""The shape of a whole RNA: rigid helices, placed by the distances that are sure.

Ideal helices have the right hand and all their pairs from the outset. They are few, so
Gauss-Newton steps can swing whole domains, where a descent of each residue would stall.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from e2efold.molecule.nucleotides import C4, GLYCOSIDIC_N, O3, SLOTS, WATSON_CRICK_N, P
from e2efold.molecule.restraints import Ranges
from e2efold.refine.bodies import Bodies
from e2efold.refine.distograms import DistanceSample, chances
from e2efold.refine.normal_equations import NormalEquations

DISTANCES_PER_RESIDUE = 25
LINK, LINK_WEIGHT = 1.6, 6.0
"""The O3'-P bond in Å, and its weight beside a distance that is sure."""
BEADS = {C4: 3.0, WATSON_CRICK_N: 2.2}
"""The radii in Å of the spheres that stand for a residue."""
ALOOF, ALOOF_GIVE, ALOOF_WEIGHT = 22.0, 3.0, 3.0
"""In Å, about a helix's width: how far residues repel that should not be neighbours."""
BEAD_WEIGHT, RANGE_WEIGHT = 1.0, 30.0
GHOST_STEPS, SOLID_STEPS = 10, 35
"""At most. Bodies first pass through each other, so that none is caught behind one."""
RIVAL = 1.3
"""A start with more than this times the least energy is given up after the first."""
DAMPING, EASING, STIFFENING = 0.02, 0.4, 6.0
"""Levenberg's term, and its change after a step that succeeds and one that fails."""
LEAST_DAMPING, OVERSHOOT, SETTLED = 1e-4, 1.5, 1e-3
"""Reweighted squares overstate the curvature, so each step goes further. The last one
gains less than this share of the energy."""


class Bounds(NamedTuple):
    """Ranges of n distances. Outside one, the energy grows as a pseudo-Huber loss."""

    atoms: np.ndarray
    """Each is `residue * SLOTS + slot`. Shape (n, 2)."""
    least: np.ndarray
    most: np.ndarray
    give: np.ndarray
    """In Å: the strain beyond which the force levels off."""
    weights: np.ndarray


def bounds_of(atoms: np.ndarray, *values: np.ndarray | float) -> Bounds:
    """The same, from values that may be one for all."""
    return Bounds(atoms, *(np.broadcast_to(own, len(atoms)) for own in values))


def joined(*parts: Bounds) -> Bounds:
    return Bounds(*map(np.concatenate, zip(*parts, strict=True)))


def _only(bounds: Bounds, kept: np.ndarray) -> Bounds:
    return Bounds(*(own[kept] for own in bounds))


class Assembly:
    """Bodies, and all that they are asked."""

    def __init__(
        self,
        bodies: Bodies,
        links: np.ndarray,
        distances: DistanceSample,
        least: np.ndarray,
        ranges: Ranges | None,
        random: np.random.Generator,
    ) -> None:
        """Glycosidic nitrogens keep their `least` (L, L) distance, up to `ALOOF`."""
        self.bodies, self._least = bodies, least
        atoms = SLOTS * distances.residues + distances.slots[:, None]
        bonds = SLOTS * np.flatnonzero(links)[:, None] + [O3, SLOTS + P]
        predicted = self._between(Bounds(atoms, *distances.bounds(), distances.weights))
        importance = (predicted.weights / predicted.give) ** 0.75
        chance = chances(importance, DISTANCES_PER_RESIDUE * len(links))
        kept = random.random(len(chance)) < chance
        parts = [
            _only(predicted._replace(weights=predicted.weights / chance), kept),
            bounds_of(bonds, LINK, LINK, 1.0, LINK_WEIGHT),
        ]
        if ranges:
            ends = (SLOTS * ranges.residues + ranges.slots)[ranges.inside]
            least, most = ranges.bounds[ranges.inside].T
            parts.append(bounds_of(ends, least, most, 1.0, RANGE_WEIGHT))
        self.bounds = self._between(joined(*parts))

    def _between(self, bounds: Bounds) -> Bounds:
        """Those that join two bodies."""
        return _only(bounds, np.not_equal(*self.bodies.owners[bounds.atoms.T // SLOTS]))

    def poses(self, traces: list[np.ndarray]) -> list[np.ndarray]:
        """Where the bodies settle from promising traces (L, SLOTS, 3), best first."""
        starts = map(self.bodies.laid_on, traces)
        ghosts = [self._relaxed(pose, GHOST_STEPS, solid=False) for pose in starts]
        least = min(energy for energy, _ in ghosts)
        ends = [
            self._relaxed(pose, SOLID_STEPS, solid=True)
            for energy, pose in ghosts
            if energy <= RIVAL * least
        ]
        return [pose for _, pose in sorted(ends, key=lambda end: end[0])]

    def pose_near(self, trace: np.ndarray) -> np.ndarray:
        """Where they settle if they may not pass through each other."""
        return self._relaxed(self.bodies.laid_on(trace), SOLID_STEPS, solid=True)[1]

    def _relaxed(
        self, pose: np.ndarray, steps: int, *, solid: bool
    ) -> tuple[float, np.ndarray]:
        damping, now = DAMPING, self._strain(pose, solid)
        equations, masses = NormalEquations(), self.bodies.masses.ravel()
        for _ in range(steps if len(now.atoms) else 0):
            jacobian, fresh = self._jacobian(pose, now), not equations.reuses
            step = equations.solve(jacobian, now.residuals, damping * masses)
            tried = self.bodies.moved(
                pose, -OVERSHOOT * step.reshape(-1, 6).astype(float)
            )
            then = self._strain(tried, solid)
            if (gain := now.energy - then.energy) < 0:
                damping *= STIFFENING
                continue
            pose, now, damping = tried, then, max(EASING * damping, LEAST_DAMPING)
            if gain < SETTLED * now.energy:
                if fresh:
                    break
                equations.reuses = 0
        return now.energy, pose

    def _strain(self, pose: np.ndarray, solid: bool) -> "_Strain":
        bounds = self.bounds
        if solid:
            bounds = joined(bounds, self._contacts(pose), self._strangers(pose))
        first, second = pose.reshape(-1, 3)[bounds.atoms.T]
        distances = np.linalg.norm(first - second, axis=1) + 1e-6
        strains = distances - distances.clip(bounds.least, bounds.most)
        root, felt = np.hypot(1, strains / bounds.give), strains != 0
        scales = (np.sqrt(bounds.weights / root) / bounds.give)[felt]
        directions = (first - second)[felt] * (scales / distances[felt])[:, None]
        energy = bounds.weights @ (root - 1)
        return _Strain(energy, bounds.atoms[felt], directions, scales * strains[felt])

    def _contacts(self, pose: np.ndarray) -> Bounds:
        slots, radii = np.array(list(BEADS)), np.array(list(BEADS.values()))
        tree = KDTree(pose[:, slots].reshape(-1, 3))
        near = tree.query_pairs(2 * radii.max(), output_type="ndarray")
        residues, beads = np.divmod(near, len(slots))
        apart = np.ptp(residues, axis=1) > 1
        atoms = (SLOTS * residues + slots[beads])[apart]
        least = radii[beads[apart]].sum(1)
        return self._between(bounds_of(atoms, least, np.inf, 1.0, BEAD_WEIGHT))

    def _strangers(self, pose: np.ndarray) -> Bounds:
        """Beads would lock two helices that cross. These drive them apart."""
        near = KDTree(pose[:, GLYCOSIDIC_N]).query_pairs(ALOOF, output_type="ndarray")
        atoms, least = SLOTS * near + GLYCOSIDIC_N, self._least[tuple(near.T)]
        return self._between(bounds_of(atoms, least, np.inf, ALOOF_GIVE, ALOOF_WEIGHT))

    def _jacobian(self, pose: np.ndarray, strain: "_Strain") -> csr_array:
        """Of the residuals, by the bodies' moves."""
        bodies, along = self.bodies, strain.directions
        arms = bodies.arms(pose).reshape(-1, 3)[strain.atoms.T]
        first, second = np.cross(arms, along)
        slopes = np.hstack([along, first, -along, -second]).astype(np.float32)
        columns = 6 * bodies.owners[strain.atoms // SLOTS, None] + np.arange(6)
        rows = np.arange(0, slopes.size + 1, 12)
        shape = len(slopes), bodies.masses.size
        return csr_array((slopes.ravel(), columns.ravel(), rows), shape)


class _Strain(NamedTuple):
    """The bounds that a pose breaks, as a weighted least-squares problem."""

    energy: float
    atoms: np.ndarray
    directions: np.ndarray
    residuals: np.ndarray
