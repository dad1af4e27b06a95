"""Large changes to a bead conformation, which no descent would make by itself."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from e2efold.cryoem.beads import SUGAR, ElasticNetwork
from e2efold.molecule.geometry import frame
from e2efold.scoring.superposition import superpose

OFFSETS = (-3, -2, -1, -1, -1, 1, 1, 1, 2, 3)
"""By how many residues a register is tried again."""


@dataclass(frozen=True, eq=False)
class Mutation:
    """Each move gives a changed copy of `beads`."""

    beads: np.ndarray
    """Shape (L, 3, 3)."""
    mate: np.ndarray
    """Another conformation in the same map."""
    spot: int
    """The residue that local moves work on."""
    network: ElasticNetwork
    envelope: np.ndarray
    random: np.random.Generator

    def cross(self) -> np.ndarray:
        """Take one part from the mate."""
        return self._with(self._part(), self.mate)

    def slide(self) -> np.ndarray:
        """Thread one part along its own trace."""
        return self._threaded(self._part())

    def screw(self) -> np.ndarray:
        """Turn a helix along its own grooves, so that its strands slide apart."""
        i = self._residues
        first, last = self._stem()[0]
        before, after = self._stem(first, last)[-1]
        if self.random.random() < 0.5:
            before, after = (before + after) // 2, (before + after) // 2 + 1
        if self.random.random() < 0.3:
            first, last = first - 3, last + 3
        outward, back = (first <= i) & (i <= before), (after <= i) & (i <= last)
        return self._threaded(outward.astype(int) - back)

    def shake(self) -> np.ndarray:
        """Turn and shift a few residues."""
        turn = Rotation.from_rotvec(self.random.normal(0, 0.8, 3)).as_matrix()
        pivot = self.beads[self.spot, SUGAR]
        moved = (self.beads - pivot) @ turn + pivot + self.random.normal(0, 3, 3)
        return self._with(self._stretch(int(self.random.integers(4))), moved)

    def reroute(self) -> np.ndarray:
        """Lead a few residues through nearby density that nothing else explains."""
        part = self._stretch(int(self.random.integers(4)))
        inside, sugars = np.flatnonzero(part), self.beads[:, SUGAR]
        ends = np.clip([inside[0] - 1, inside[-1] + 1], 0, len(part) - 1)
        aim = self._vacancy(~part, sugars[ends].mean(0), 3.0 + 1.5 * len(inside))
        knots = [inside[0] - 1, inside.mean(), inside[-1] + 1]
        route = np.array([sugars[ends[0]], aim, sugars[ends[1]]])
        path = np.column_stack([np.interp(self._residues, knots, x) for x in route.T])
        return self._with(
            part, self.random.normal(path[:, None], 1.5, self.beads.shape)
        )

    def swap(self) -> np.ndarray:
        """Exchange a few residues with others that pass close by."""
        sugars = self.beads[:, SUGAR]
        apart = np.linalg.norm(sugars - sugars[self.spot], axis=1)
        apart += 100 * (np.abs(self._residues - self.spot) < 3)
        other = np.argmin(apart + 3 * self.random.normal(size=len(apart)))
        steps = np.arange(-self.random.integers(0, 3), self.random.integers(1, 4))
        here = (self.spot + steps).clip(0, len(sugars) - 1)
        there = (other + self.random.choice([-1, 1]) * steps).clip(0, len(sugars) - 1)
        moved = self.beads.copy()
        moved[here], moved[there] = self.beads[there], self.beads[here]
        return moved

    def regrow(self) -> np.ndarray:
        """Give one part its predicted shape again, laid on a piece of itself."""
        part = self._part()
        sugars = self.network.rest[:, SUGAR]
        near = np.linalg.norm(sugars - self.random.choice(sugars[part]), axis=1) < 12
        return self._with(part, self._fold_laid(near, self.beads[near]))

    def swing(self) -> np.ndarray:
        """Point one arm, in its predicted shape, at density that nothing explains."""
        arm, rest = self._arm(), self.network.rest
        if arm.all():
            return self.regrow()
        joints = np.flatnonzero(np.diff(arm))
        joints += arm[joints + 1]
        pivot = self.beads[joints, SUGAR].mean(0)
        shape = rest - rest[joints, SUGAR].mean(0)
        reach = shape[arm].mean((0, 1))
        aim = self._vacancy(~arm, pivot, float(np.linalg.norm(reach))) - pivot
        sideways = self.random.normal(size=(2, 3))
        old, new = frame(np.zeros(3), np.array([reach, aim]), sideways)
        return self._with(arm, shape @ old @ new.T + pivot)

    @property
    def _residues(self) -> np.ndarray:
        return np.arange(len(self.beads))

    def _with(self, part: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(part[:, None, None], other, self.beads)

    def _threaded(self, directions: np.ndarray) -> np.ndarray:
        sources = self._residues + directions * self.random.choice(OFFSETS)
        return self.beads[sources.clip(0, len(self.beads) - 1)]

    def _vacancy(
        self, staying: np.ndarray, origin: np.ndarray, distance: float
    ) -> np.ndarray:
        """A point of density, clear of some residues, about so far from `origin`."""
        points = self.random.choice(self.envelope, 400)
        miss = np.abs(np.linalg.norm(points - origin, axis=1) - distance)
        points = points[np.argsort(miss)[:24]]
        room = cdist(points, self.beads[staying].reshape(-1, 3)).min(1, initial=10)
        return points[room.argmax()]

    def _fold_laid(self, residues: np.ndarray, places: np.ndarray) -> np.ndarray:
        rotation, translation = superpose(self.network.rest[residues], places)
        return self.network.rest @ rotation.T + translation

    def _stem(self, first: int = 0, last: int | None = None) -> list[tuple[int, int]]:
        """Any stem within these residues; failing that, the two as a pair."""
        last = len(self.beads) - 1 if last is None else last
        stems = [s for s in self.network.stems if first <= s[0][0] and s[0][1] <= last]
        return stems[self.random.integers(len(stems))] if stems else [(first, last)]

    def _arm(self) -> np.ndarray:
        """A mask of a stem with all that it encloses, or with all outside it."""
        stem, i = self._stem(), self._residues
        if self.random.random() < 0.3:
            return (i <= stem[-1][0]) | (stem[-1][1] <= i)
        return (stem[0][0] <= i) & (i <= stem[0][1])

    def _stretch(self, half: float) -> np.ndarray:
        """A mask of about `2 * half + 1` residues, among them the spot."""
        centre = self.spot + half * self.random.uniform(-1, 1)
        return np.abs(self._residues - centre) <= half + 0.5

    def _part(self) -> np.ndarray:
        """A mask of an arm, or of a stretch of the chain round the spot."""
        if self.random.random() < 0.35:
            return self._arm()
        return self._stretch(2 * (len(self.beads) / 4) ** self.random.random())
