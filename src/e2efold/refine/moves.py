"""Large changes to a bead conformation, which no descent would make by itself."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from e2efold.refine.beads import SUGAR, Network
from e2efold.scoring.superposition import superpose


class Moves:
    """Each move takes a conformation (L, 3, 3) and returns a changed copy."""

    def __init__(
        self, network: Network, envelope: np.ndarray, random: np.random.Generator
    ) -> None:
        self._rest, self._envelope, self._random = network.rest, envelope, random
        self._residues = np.arange(len(network.rest))
        self._stems = network.pairs.stems()

    def propose(self, beads: np.ndarray, mate: np.ndarray) -> np.ndarray:
        """Make one move at random. `mate` is another conformation in the same map."""
        moves = [
            self.slide,
            self.screw,
            self.swing,
            self.regrow,
            self.reset,
            self.shake,
            self.cross,
        ]
        k = self._random.choice(len(moves), p=np.array(T["p"]) / sum(T["p"]))
        LAST.append(k)
        self._mate = mate
        return moves[k](beads)

    def cross(self, beads: np.ndarray) -> np.ndarray:
        """Take one part from the mate."""
        return np.where(self._part()[:, None, None], self._mate, beads)

    def slide(self, beads: np.ndarray) -> np.ndarray:
        """Thread one part along its own trace."""
        return self._threaded(beads, self._part() * self._offset())

    def screw(self, beads: np.ndarray) -> np.ndarray:
        """Turn a helix along its own grooves, so that its strands slide apart."""
        first, last = self._closing_pair()
        inner = self._closing_pair(within=(first, last))
        if self._random.random() < 0.5:
            inner = ((first + last) // 2, (first + last) // 2 + 1)
        i = self._residues
        sides = 1 * ((first <= i) & (i <= inner[0])) - ((inner[1] <= i) & (i <= last))
        return self._threaded(beads, sides * self._offset())

    def swing(self, beads: np.ndarray) -> np.ndarray:
        """Point one arm, in its predicted shape, at density that nothing explains."""
        arm = self._arm()
        if arm.all() or not arm.any():
            return self.shake(beads)
        joints = np.flatnonzero(np.diff(arm))
        joints += arm[joints + 1]
        pivot, rest_pivot = (x[joints, SUGAR].mean(0) for x in (beads, self._rest))
        shape = self._rest[arm] - rest_pivot
        reach = shape.mean((0, 1))
        candidates = self._random.choice(self._envelope, 64)
        room, _ = KDTree(beads[~arm].reshape(-1, 3)).query(candidates)
        miss = np.linalg.norm(candidates - pivot, axis=1) - np.linalg.norm(reach)
        aim = candidates[np.argmax(room.clip(max=10) - 0.5 * np.abs(miss))] - pivot
        sideways = self._random.normal(size=(2, 3))
        turn = _axes(aim, sideways[0]) @ _axes(reach, sideways[1]).T
        moved = beads.copy()
        moved[arm] = shape @ turn.T + pivot
        return moved

    def regrow(self, beads: np.ndarray) -> np.ndarray:
        """Give one part its predicted shape again, from where one of its ends lies."""
        part = np.flatnonzero(self._part())
        if len(part) < 3:
            return self.shake(beads)
        moved = beads.copy()
        moved[part] = self._rest_on(beads, self._near(self._random.choice(part), 12.0))[
            part
        ]
        return moved

    def reset(self, beads: np.ndarray) -> np.ndarray:
        """Start again from the predicted fold, laid on one neighbourhood."""
        return self._rest_on(
            beads, self._near(self._random.choice(self._residues), 20.0)
        )

    def shake(self, beads: np.ndarray) -> np.ndarray:
        """Turn and shift a few residues."""
        centre = self._random.choice(self._residues)
        near = np.abs(self._residues - centre) <= self._random.integers(1, 5)
        turn = Rotation.from_rotvec(self._random.normal(0, 0.8, 3)).as_matrix()
        pivot = beads[centre, SUGAR]
        moved = beads.copy()
        moved[near] = (
            (beads[near] - pivot) @ turn + pivot + self._random.normal(0, 3, 3)
        )
        return moved

    def _offset(self) -> int:
        return self._random.choice([-3, -2, -1, -1, -1, 1, 1, 1, 2, 3])

    def _threaded(self, beads: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return beads[(self._residues + offsets).clip(0, len(beads) - 1)]

    def _closing_pair(self, within: tuple[int, int] | None = None) -> tuple[int, int]:
        """The outer pair of a stem or, given that, the inner pair of one inside it."""
        first, last = within or (0, len(self._residues) - 1)
        stems = [s for s in self._stems if first <= s[0][0] and s[0][1] <= last]
        if not stems:
            return first, last
        return stems[self._random.integers(len(stems))][-1 if within else 0]

    def _arm(self) -> np.ndarray:
        """A mask of all that a stem encloses, or of the stem and all outside it."""
        first, last = self._closing_pair()
        inside = (first <= self._residues) & (self._residues <= last)
        if self._random.random() < 0.3:
            first, last = self._closing_pair(within=(first, last))
            return (self._residues <= first) | (last <= self._residues)
        return inside

    def _part(self) -> np.ndarray:
        """A mask of an arm, or of any stretch of the chain."""
        if self._random.random() < 0.4:
            return self._arm()
        centre = self._random.choice(self._residues)
        half = 2 * (len(self._residues) / 4) ** self._random.random()
        return np.abs(self._residues - centre) <= half

    def _near(self, residue: int, radius: float) -> np.ndarray:
        sugars = self._rest[:, SUGAR]
        return np.linalg.norm(sugars - sugars[residue], axis=1) < radius

    def _rest_on(self, beads: np.ndarray, residues: np.ndarray) -> np.ndarray:
        rotation, translation = superpose(self._rest[residues], beads[residues])
        return self._rest @ rotation.T + translation


def _axes(x, y):
    from e2efold.molecule.geometry import frame

    return frame(np.zeros(3), x, y)


T = dict(p=[1, 1, 1, 1, 1, 1, 1])
LAST = []
