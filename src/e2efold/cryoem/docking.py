"""Proposals for a map too coarse to read: whole folds, sunk into the density."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from e2efold.cryoem.beads import ElasticNetwork, Landscape
from e2efold.cryoem.building import Proposal, goal_from
from e2efold.cryoem.density import ELECTRONS
from e2efold.cryoem.search import PHASES, Search
from e2efold.cryoem.subject import Guess
from e2efold.cryoem.volume import Volume
from e2efold.molecule.structure import Structure
from e2efold.refine.build import build
from e2efold.refine.kinematics import lay_on

TAIL_OCCUPANCY = 0.5
"""Unpaired ends are often disordered, and must not push others out of the density."""


def docked(
    guesses: list[Guess],
    volume: Volume,
    random: np.random.Generator,
    *,
    count: int,
    check_hand: bool,
    progress: Callable[[str], None],
) -> tuple[list[Proposal], bool]:
    """Up to `count` proposals, and whether a trial of the mirrored map did better."""
    progress("Folding")
    seed = int(random.integers(2**32))
    folds = [
        one if isinstance(one, Structure) else build(one, seed=seed, minimize=False)
        for one in guesses
    ]
    networks = [
        ElasticNetwork(fold, None if isinstance(one, Structure) else one.restraints)
        for fold, one in zip(folds, guesses, strict=True)
    ]
    occupancies = _occupancies(folds[0], networks)
    masses = ELECTRONS[folds[0].sequence.codes] * occupancies[:, None]

    progress("Searching the map")
    search = Search(networks, Landscape(volume, masses), random)
    starts = search.dock()
    progress("Folding into the map")
    poses, mirrored = reduce(search.evolve, PHASES, starts), False
    if check_hand:
        mirror = Search(networks[:1], Landscape(volume.mirrored(), masses), random)
        if (rivals := mirror.dock())[0].energy < starts[0].energy:
            progress("Folding into the mirrored map")
            mirrored = reduce(mirror.evolve, PHASES, rivals)[0].energy < poses[0].energy

    proposals = []
    for _, beads, index in poses[:count]:
        fold, goal = folds[index], goal_from(guesses[index], folds[index], random)
        anchors = lay_on(fold.coordinates, beads + volume.centre, networks[index].rest)
        goal = replace(goal, anchors=anchors)
        proposals.append(
            Proposal(guesses[index], fold, goal, fold.torsions(), occupancies)
        )
    return proposals, mirrored


def _occupancies(fold: Structure, networks: list[ElasticNetwork]) -> np.ndarray:
    chains = fold.sequence.chain_index
    paired = np.unique(np.concatenate([own.pairs.indices for own in networks]))
    occupancies = np.full(len(fold), TAIL_OCCUPANCY)
    for chain in set(chains[paired]):
        within = paired[chains[paired] == chain]
        occupancies[within[0] : within[-1] + 1] = 1
    return occupancies
