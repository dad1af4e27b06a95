"""A global search of a map: rigid poses, flexible descents, then evolution."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from e2efold.refine import moves as M
from e2efold.refine.beads import SUGAR, Landscape, Network, as_points
from e2efold.refine.moves import Moves

T = dict(
    starts=96,
    poses=30,
    rigid=4.0,
    pop=16,
    distinct=2.0,
    brood=32,
    rounds=20,
    first=((5.0, 25, 1, 1), (3.0, 25, 1, 1), (1.5, 20, 0.5, 1), (0.0, 20, 0.5, 1)),
    later=((2.0, 15, 1, 1), (0.0, 15, 0.5, 1), (0.0, 15, 0.5, 1)),
    tau=3.0,
)
WINS = np.zeros((2, 7))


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
        starts = _rigid_starts(network, landscape, T["starts"], random)
        poses += _sink(
            networks, index, landscape, starts, T["first"][landscape.crowded :]
        )[0]
        as_given = network.rest[None] - landscape.volume.centre
        poses += _sink(networks, index, landscape, as_given, T["later"])[0]
    return _survivors(poses)


def evolve(
    poses: list[Pose],
    networks: list[Network],
    landscape: Landscape,
    random: np.random.Generator,
) -> list[Pose]:
    """Mutate and cross the best poses. All share the map's frame, so parts can mix."""
    moves = [Moves(network, landscape.envelope, random) for network in networks]
    for round in range(T["rounds"]):
        chances = np.exp(-np.arange(len(poses)) / T["tau"]) + 0.05
        parents = random.choice(len(poses), (T["brood"], 2), p=chances / chances.sum())
        index = (
            poses[parents[0, 0]].network
            if round % 3
            else random.integers(len(networks))
        )
        M.LAST.clear()
        brood = [
            moves[index].propose(poses[a].beads, poses[b].beads) for a, b in parents
        ]
        new, ids = _sink(networks, index, landscape, np.array(brood), T["later"])
        for p, k in zip(new, ids):
            WINS[0, M.LAST[k]] += p.energy < poses[parents[k, 0]].energy - 5
            WINS[1, M.LAST[k]] += p.energy < poses[0].energy - 5
        poses = _survivors(poses + new)
    return poses


def _rigid_starts(
    network: Network, landscape: Landscape, count: int, random: np.random.Generator
) -> np.ndarray:
    """The best `count` of many random rigid poses, as conformations."""
    shape = network.rest - network.rest.mean((0, 1))
    tries, reach, blur = T["poses"] * count, 1.5, 5.0
    if landscape.crowded:
        tries, reach, blur = int(4 * tries * min(landscape.copies, 20)), 0.6, 2.5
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
    points, sample = random.choice(envelope, 2000), random.choice(envelope, 400)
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


def _survivors(poses: list[Pose]) -> list[Pose]:
    """The best poses that differ from one another, best first."""
    kept: list[Pose] = []
    for pose in sorted(poses, key=lambda pose: pose.energy):
        shifts = (pose.beads[:, SUGAR] - other.beads[:, SUGAR] for other in kept)
        if all(np.square(s).sum(-1).mean() > T["distinct"] ** 2 for s in shifts):
            kept.append(pose)
        if len(kept) == T["pop"]:
            break
    return kept
