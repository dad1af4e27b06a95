"""A global search of a map: rigid poses, flexible descents, then evolution.

Its settings were chosen on simulated maps of the tuning RNAs of up to 200 nt.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from e2efold.cryoem.beads import SUGAR, ElasticNetwork, Landscape, as_points
from e2efold.cryoem.moves import Mutation


class Descent(NamedTuple):
    """Steps under one blur, in Å, for the best share of the conformations so far."""

    blur: float
    steps: int
    share: float = 1.0


class Phase(NamedTuple):
    """A part of the evolution."""

    rounds: int
    brood: int
    moves: dict[str, float]
    """The odds of each method of `Mutation`."""
    descents: tuple[Descent, ...]
    pull: float
    """The map's weight against the springs."""
    niche: float
    """Of two poses within this RMSD, in Å, only the better survives."""
    parents: float
    """About how many of the best poses breed."""


STARTS = 160
"""Rigid poses of each fold."""
DOCKING = (Descent(5, 20), Descent(3, 20), Descent(1.5, 15, 0.5), Descent(0, 20, 0.5))
"""Blur lets a fold find the bulk of the density before it meets the detail."""
SETTLING = (Descent(0, 40),)
"""Makes the energies of earlier poses comparable under a new phase's pull."""
PHASES = (
    Phase(
        rounds=14,
        brood=48,
        moves={
            "cross": 3,
            "screw": 2,
            "swing": 2,
            "slide": 1,
            "regrow": 1.5,
            "swap": 1,
        },
        descents=(Descent(3, 20), Descent(1.2, 10), Descent(0, 20, 0.4)),
        pull=60,
        niche=7,
        parents=10,
    ),
    Phase(
        rounds=18,
        brood=48,
        moves={
            "cross": 2,
            "screw": 1,
            "slide": 2,
            "regrow": 1.5,
            "shake": 2,
            "reroute": 2,
            "swap": 2,
        },
        descents=(Descent(1.5, 12), Descent(0, 12), Descent(0, 25, 0.25)),
        pull=120,
        niche=2,
        parents=2,
    ),
)
"""First many unlike poses, loosely held, for topology; then the best, for register."""
CROWDED_PULL = 0.12
"""Where other molecules offer density everywhere, a fold must hold its shape."""
POPULATION = 20
DOCKED_NICHE = 4.0
"""As `Phase.niche`, for the poses that evolution starts from."""
FULL_LENGTH = 200
"""A longer RNA gets fewer conformations, as each costs its length squared."""
LEAST_CHANCE, OTHER_SPRINGS = 0.03, 0.3
"""Even the worst pose breeds at times, and a brood may try another fold's springs."""
UNMOVED = 2.5
"""A residue that a move shifts by less, in Å, goes back to its polished place."""


class Pose(NamedTuple):
    """One conformation in the map."""

    energy: float
    beads: np.ndarray
    network: int
    """Which fold's springs it obeys."""


@dataclass(frozen=True, eq=False)
class Search:
    """Of one map, with several folds of one RNA. Lists of poses are best first."""

    networks: list[ElasticNetwork]
    landscape: Landscape
    random: np.random.Generator

    def dock(self) -> list[Pose]:
        """Sink each fold into the map from many rigid poses, and from where it lies."""
        poses, pull = [], PHASES[0].pull
        descents = DOCKING[1:] if self.landscape.crowded else DOCKING
        for index, network in enumerate(self.networks):
            starts = self._rigid_starts(network.rest, self._scaled(STARTS))
            poses += self._sink(starts, index, descents, pull)
            as_given = network.rest[None] - self.landscape.volume.centre
            poses += self._sink(as_given, index, DOCKING[2:], pull)
        return _survivors(poses, niche=DOCKED_NICHE)

    def evolve(self, poses: list[Pose], phase: Phase) -> list[Pose]:
        """Mutate and cross poses. All share the map's frame, so their parts can mix."""
        settled = []
        for index in sorted({pose.network for pose in poses}):
            beads = np.array([pose.beads for pose in poses if pose.network == index])
            settled += self._sink(beads, index, SETTLING, phase.pull)
        poses = _survivors(settled, phase.niche)
        for _ in range(phase.rounds):
            poses = _survivors(poses + self._brood(poses, phase), phase.niche)
        return poses

    def _scaled(self, count: int) -> int:
        return max(
            4, round(count * min(1, FULL_LENGTH / len(self.networks[0].rest)) ** 1.5)
        )

    def _brood(self, poses: list[Pose], phase: Phase) -> list[Pose]:
        """One generation, under the springs of a parent's fold or now and then any."""
        chances = np.exp(-np.arange(len(poses)) / phase.parents) + LEAST_CHANCE
        size = (2, self._scaled(phase.brood))
        parents = self.random.choice(len(poses), size, p=chances / chances.sum())
        mothers, fathers = np.array([pose.beads for pose in poses])[parents]
        index = poses[parents[0, 0]].network
        if self.random.random() < OTHER_SPRINGS:
            index = int(self.random.integers(len(self.networks)))
        brood = self._mutants(mothers, fathers, self.networks[index], phase.moves)

        (blur, steps, _), *descents = phase.descents
        brood, _ = self._relax(brood, index, blur, steps, phase.pull)
        moved = np.linalg.norm(brood - mothers, axis=-1).max(-1) > UNMOVED
        brood = np.where(moved[..., None, None], brood, mothers)
        fresh = moved.any(-1)
        fresh[0] = True  # the parent itself may suit these springs better
        return self._sink(brood[fresh], index, tuple(descents), phase.pull)

    def _mutants(
        self,
        mothers: np.ndarray,
        fathers: np.ndarray,
        network: ElasticNetwork,
        moves: dict[str, float],
    ) -> np.ndarray:
        """One random move on each mother, most often where she fits worst."""
        random, envelope = self.random, self.landscape.envelope
        odds, trouble = np.array(list(moves.values())), self._trouble(mothers)
        spots = np.argmax(trouble + random.gumbel(size=trouble.shape), axis=1)
        mutants = []
        for mother, father, spot in zip(mothers, fathers, spots, strict=True):
            mutation = Mutation(mother, father, spot, network, envelope, random)
            move = random.choice(list(moves), p=odds / odds.sum())
            mutants.append(getattr(mutation, move)())
        return np.array(mutants)

    def _trouble(self, conformations: np.ndarray) -> np.ndarray:
        """How badly each residue fits, in standard deviations. Shape (B, L)."""
        shortfalls = self.landscape.misfit(0).shortfalls(as_points(conformations))
        by_residue = shortfalls.T.reshape(conformations.shape[:-1]).mean(-1)
        return by_residue / (by_residue.std(1, keepdims=True) + 1e-9)

    def _sink(
        self,
        conformations: np.ndarray,
        index: int,
        descents: tuple[Descent, ...],
        pull: float,
    ) -> list[Pose]:
        """Relax under less and less blur, dropping the worse ones on the way."""
        for blur, steps, share in descents:
            kept = conformations[: int(np.ceil(share * len(conformations)))]
            kept, energies = self._relax(kept, index, blur, steps, pull)
            order = np.argsort(energies, kind="stable")
            conformations, energies = kept[order], energies[order]
        return [
            Pose(float(e), c, index)
            for e, c in zip(energies, conformations, strict=True)
        ]

    def _relax(
        self,
        conformations: np.ndarray,
        index: int,
        blur: float,
        steps: int,
        pull: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.landscape.crowded:
            pull *= CROWDED_PULL
        misfit = self.landscape.misfit(blur)
        return self.networks[index].relax(conformations, misfit, steps, pull)

    def _rigid_starts(self, beads: np.ndarray, count: int) -> np.ndarray:
        """The best of random rigid poses.

        In a map of the RNA alone the choice is mild, because a fold that is wrong
        in shape fits best where it does not belong.
        """
        landscape, random = self.landscape, self.random
        shape = beads - beads.mean((0, 1))
        tries, reach, blur = 3 * count, 1.5, 5.0
        if landscape.crowded:
            tries, reach, blur = int(60 * STARTS * min(landscape.copies, 20)), 0.6, 2.5
        radius = reach * np.sqrt(np.square(shape).sum(-1).mean())
        centres = random.choice(self._local_centres(radius), (tries, 1))
        rotations = Rotation.from_quat(random.normal(size=(tries, 4))).as_matrix()
        probes = random.permutation(shape.reshape(-1, 3))[:120]
        field = landscape.misfit(blur).field
        scores = [
            field.nearest(as_points(probes @ rotations[some] + centres[some])).sum(0)
            for some in np.array_split(np.arange(tries), 1 + tries // 1000)
        ]
        best = np.argsort(-np.concatenate(scores), kind="stable")[:count]
        return shape @ rotations[best, None] + centres[best, None]

    def _local_centres(self, radius: float) -> np.ndarray:
        """The centres of the density within `radius` of random points in it."""
        points = self.random.choice(self.landscape.envelope, 2000)
        sample = self.random.choice(self.landscape.envelope, 400)
        near = cdist(points, sample) < radius
        return (points + near @ sample) / (1 + near.sum(1, keepdims=True))


def _survivors(poses: list[Pose], niche: float) -> list[Pose]:
    """The best poses that are more than `niche` Å RMSD from one another."""
    kept: list[Pose] = []
    for pose in sorted(poses, key=lambda pose: pose.energy):
        shifts = (pose.beads[:, SUGAR] - other.beads[:, SUGAR] for other in kept)
        if all(np.square(shift).sum(-1).mean() > niche**2 for shift in shifts):
            kept.append(pose)
        if len(kept) == POPULATION:
            break
    return kept
