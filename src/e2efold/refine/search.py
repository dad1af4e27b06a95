"""A global search of a map: rigid poses, flexible descents, then evolution."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from e2efold.refine.beads import SUGAR, Landscape, Network, as_points
from e2efold.refine.moves import Mutation


class Phase(NamedTuple):
    rounds: int
    distinct: float
    greed: float
    schedule: tuple
    moves: dict
    brood: int = 48


T = dict(
    starts=192,
    shapes=1,
    bend=1.0,
    poses=3,
    pop=20,
    focus=3.0,
    first=((5.0, 25, 1, 1), (3.0, 25, 1, 1), (1.5, 20, 0.5, 1), (0.0, 20, 0.5, 1)),
    later=((2.0, 15, 1, 1), (0.0, 15, 0.5, 1), (0.0, 15, 0.5, 1)),
    phases=(
        Phase(
            8,
            7.0,
            10,
            ((3.0, 20, 1, 1), (1.5, 12, 0.5, 1), (0.0, 15, 0.6, 1)),
            dict(cross=3, slide=1, screw=2, regrow=1, swing=2, transplant=2),
        ),
        Phase(
            12,
            2.0,
            3,
            ((1.8, 12, 1, 1), (0.0, 12, 0.5, 1), (0.0, 15, 0.5, 1)),
            dict(cross=3, slide=2, screw=2, regrow=2, swing=0.5, shake=2),
        ),
    ),
)
from collections import Counter

WINS = Counter()


class Pose(NamedTuple):
    """One conformation in the map."""

    energy: float
    beads: np.ndarray
    network: int
    """Which fold's springs it obeys."""


def dock(
    networks: list[Network], landscape: Landscape, random: np.random.Generator
) -> list[Pose]:
    """Sink each fold into the map from its most promising rigid poses."""
    poses = []
    for index, network in enumerate(networks):
        shapes = [network.rest] + [
            _bent(network, random) for _ in range(T["shapes"] - 1)
        ]
        starts = np.concatenate(
            [
                _rigid_starts(shape, landscape, T["starts"] // len(shapes), random)
                for shape in shapes
            ]
        )
        poses += _sink(
            networks, index, landscape, starts, T["first"][landscape.crowded :]
        )[0]
        as_given = network.rest[None] - landscape.volume.centre
        poses += _sink(networks, index, landscape, as_given, T["later"])[0]
    return _survivors(poses, 4.0)


def evolve(
    poses: list[Pose],
    networks: list[Network],
    landscape: Landscape,
    random: np.random.Generator,
) -> list[Pose]:
    """Mutate and cross the best poses. All share the map's frame, so parts can mix."""
    for k, phase in enumerate(T["phases"]):
        for round in range(phase.rounds):
            chances = np.exp(-np.arange(len(poses)) / phase.greed) + 0.03
            parents = random.choice(
                len(poses), (phase.brood, 2), p=chances / chances.sum()
            )
            index = (
                poses[parents[0, 0]].network
                if round % 3
                else random.integers(len(networks))
            )
            shortfalls = landscape.misfit(0.0).shortfalls(
                as_points(np.array([p.beads for p in poses]))
            )
            shortfalls = shortfalls.T.reshape(len(poses), -1, 3).mean(-1)
            scores = (
                T["focus"] * shortfalls[parents[:, 0]] / (3 * shortfalls.std() + 1e-9)
            )
            spots = (scores + random.gumbel(size=scores.shape)).argmax(-1)
            odds = np.array(list(phase.moves.values()))
            moves = random.choice(list(phase.moves), phase.brood, p=odds / odds.sum())
            brood = [
                getattr(
                    Mutation(
                        poses[a].beads,
                        poses[b].beads,
                        spot,
                        networks[index],
                        landscape.envelope,
                        random,
                    ),
                    move,
                )()
                for (a, b), spot, move in zip(parents, spots, moves, strict=True)
            ]
            new, ids = _sink(
                networks, index, landscape, np.array(brood), phase.schedule
            )
            for p, i in zip(new, ids):
                WINS[k, str(moves[i])] += int(p.energy < poses[0].energy - 8)
            poses = _survivors(poses + new, phase.distinct)
    return poses


def _rigid_starts(
    beads: np.ndarray, landscape: Landscape, count: int, random: np.random.Generator
) -> np.ndarray:
    """The best `count` of many random rigid poses, as conformations."""
    shape = beads - beads.mean((0, 1))
    tries, reach, blur = T["poses"] * count, 1.5, 5.0
    if landscape.crowded:
        tries, reach, blur = int(20 * tries * min(landscape.copies, 20)), 0.6, 2.5
    radius = reach * np.sqrt(np.square(shape).sum(-1).mean())
    centres = random.choice(_local_centres(landscape.envelope, radius, random), tries)
    rotations = Rotation.from_quat(random.normal(size=(tries, 4))).as_matrix()
    probes = random.permutation(shape.reshape(-1, 3))[:120]
    field = landscape.misfit(blur).field
    scores = [
        field.nearest(as_points(probes @ rotations[some] + centres[some, None])).sum(0)
        for some in np.array_split(np.arange(tries), 1 + tries // 1000)
    ]
    best = np.argsort(-np.concatenate(scores), kind="stable")[:count]
    return shape @ rotations[best, None] + centres[best, None, None]


def _local_centres(
    envelope: np.ndarray, radius: float, random: np.random.Generator
) -> np.ndarray:
    """The centres of the density within `radius` of random points in it."""
    points, sample = random.choice(envelope, 500), random.choice(envelope, 300)
    near = cdist(points, sample) < radius
    return (points + near @ sample) / (1 + near.sum(1, keepdims=True))


def _sink(networks, index, landscape, conformations, schedule):
    """Relax under less and less blur, dropping the worse conformations on the way."""
    ids = np.arange(len(conformations))
    for blur, steps, share, weight in schedule:
        keep = int(np.ceil(share * len(conformations)))
        conformations, energies = networks[index].relax(
            conformations[:keep], landscape.misfit(blur), steps, weight
        )
        order = np.argsort(energies, kind="stable")
        conformations, energies, ids = conformations[order], energies[order], ids[order]
    return [
        Pose(float(e), c, index) for e, c in zip(energies, conformations, strict=True)
    ], ids


def _survivors(poses: list[Pose], distinct: float) -> list[Pose]:
    """The best poses that differ from one another, best first."""
    kept: list[Pose] = []
    for pose in sorted(poses, key=lambda pose: pose.energy):
        shifts = (pose.beads[:, SUGAR] - other.beads[:, SUGAR] for other in kept)
        if all(np.square(s).sum(-1).mean() > distinct**2 for s in shifts):
            kept.append(pose)
        if len(kept) == T["pop"]:
            break
    return kept


def _bent(network, random):
    beads = network.rest.copy()
    for stem in network.stems:
        i, j = stem[0]
        if i == 0 and j == len(beads) - 1:
            continue
        pivot = beads[[i, j], SUGAR].mean(0)
        turn = Rotation.from_rotvec(
            random.normal(0, T["bend"] * random.random(), 3)
        ).as_matrix()
        beads[i : j + 1] = (beads[i : j + 1] - pivot) @ turn + pivot
    return beads
