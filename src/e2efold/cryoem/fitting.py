"""Fold an RNA into a cryo-EM map."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from e2efold.cryoem.beads import ElasticNetwork, Landscape
from e2efold.cryoem.density import (
    ELECTRONS,
    GROUP_VARIANCE,
    GROUPS,
    Field,
    Misfit,
    agreement,
)
from e2efold.cryoem.map_fit import MapFit
from e2efold.cryoem.search import PHASES, Pose, Search
from e2efold.cryoem.volume import Region, Volume
from e2efold.errors import ChemistryError, InputError
from e2efold.formats.maps import DensityMap
from e2efold.molecule.estimate import Estimate
from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.structure import Structure
from e2efold.refine.build import build, goal_near, goal_of, posed, repair, settle
from e2efold.refine.folding import Goal, Stage
from e2efold.refine.kinematics import SITES, lay_on

RESOLUTIONS = (1.0, 30.0)
FOLDS = 4
"""How many estimates are worth making for one fit."""
FINALISTS = 4
TAIL_OCCUPANCY = 0.5
"""Unpaired ends are often disordered, and must not push others out of the density."""

_IN_MAP = partial(Stage, 60, sharp=0.05, tether=0, torsions=3)
FITTING = (
    Stage(25, closure=2, torsions=5),
    _IN_MAP(closure=4, spheres=1, atoms=1, density=150),
    _IN_MAP(closure=60, atoms=20, density=150),
    _IN_MAP(closure=800, atoms=100, density=90),
)


class Candidate(NamedTuple):
    """One fold of the RNA, with what holds it together as beads and as atoms."""

    fold: Structure
    network: ElasticNetwork
    goal: Goal


def prepare_map(
    density: DensityMap, resolution: float | None, region: Region | None = None
) -> Volume:
    """Check a map and cut out what is to be searched. It is quick, so do it first."""
    finest, coarsest = RESOLUTIONS
    if resolution is None:
        raise InputError("A map needs its resolution, in Å.")
    if not finest <= resolution <= coarsest:
        raise InputError(
            f"The resolution must be from {finest:g} to {coarsest:g} Å, "
            f"not {resolution:g}."
        )
    if region and not (np.isfinite(region).all() and region[3] > 0):
        raise InputError("A region needs a finite centre and a positive radius.")
    return Volume.cut(density, resolution, region)


def fit(
    estimates: Sequence[Estimate | Structure],
    volume: Volume,
    *,
    count: int = FINALISTS,
    seed: int = 0,
    minimize: bool = True,
    progress: Callable[[str], None] = lambda _stage: None,
) -> MapFit:
    """Fold estimates or models of one RNA into a map, and keep up to `count` fits."""
    random = np.random.default_rng(seed)
    progress("Folding")
    candidates = [_candidate(estimate, seed, random) for estimate in estimates]
    networks = [candidate.network for candidate in candidates]
    masses = _masses(candidates)

    progress("Searching the map")
    search = Search(networks, Landscape(volume, masses), random)
    mirror = Search(networks[:1], Landscape(volume.mirrored(), masses), random)
    poses, rivals = search.dock(), mirror.dock()
    progress("Folding into the map")
    suspect = rivals[0].energy < poses[0].energy
    poses = reduce(search.evolve, PHASES, poses)
    if suspect:
        progress("Folding into the mirrored map")
        rivals = reduce(mirror.evolve, PHASES, rivals)

    progress("Building atoms in the map")
    misfit = _atomic_misfit(search.landscape.volume, masses)
    fits = []
    for pose in poses[:count]:
        candidate = candidates[pose.network]
        with suppress(ChemistryError):
            fits.append(_with_atoms(pose, candidate, volume, misfit, random, minimize))
    if not fits:
        raise ChemistryError(
            "No fit reached valid chemistry. Another seed may succeed."
        )
    best, *others = sorted(fits, key=lambda fit: -fit.correlation)
    return replace(
        best,
        runners_up=tuple(others),
        mirrored_fits_better=suspect and rivals[0].energy < poses[0].energy,
        map_notes=volume.notes + _size_notes(search.landscape, len(masses)),
    )


def _size_notes(landscape: Landscape, length: int) -> tuple[str, ...]:
    """Warn of a map whose density is not about the size of the RNA."""
    room = f"The density has room for about {landscape.copies * length:.0f} nt"
    if landscape.copies < 0.6:
        return (f"{room}, not {length}. Check the voxel size and any region.",)
    if landscape.copies > 3:
        return (f"{room}. A tighter region makes the search more reliable.",)
    return ()


def _candidate(
    estimate: Estimate | Structure, seed: int, random: np.random.Generator
) -> Candidate:
    if isinstance(estimate, Structure):
        fold = repair(estimate, seed=seed, minimize=False)
        return Candidate(fold, ElasticNetwork(fold, None), goal_near(fold))
    fold = build(estimate, seed=seed, minimize=False)
    goal = goal_of(estimate, random) if estimate.restraints else goal_near(fold)
    return Candidate(fold, ElasticNetwork(fold, estimate.restraints), goal)


def _masses(candidates: list[Candidate]) -> np.ndarray:
    """Of the atoms as the map is expected to show them, shape (L, SLOTS)."""
    sequence = candidates[0].fold.sequence
    paired = np.unique(np.concatenate([c.network.pairs.indices for c in candidates]))
    occupancies = np.full(len(sequence), TAIL_OCCUPANCY)
    for chain in set(sequence.chain_index[paired]):
        within = paired[sequence.chain_index[paired] == chain]
        occupancies[within[0] : within[-1] + 1] = 1
    return ELECTRONS[sequence.codes] * occupancies[:, None]


def _with_atoms(
    pose: Pose,
    candidate: Candidate,
    volume: Volume,
    misfit: Misfit,
    random: np.random.Generator,
    minimize: bool,
) -> MapFit:
    """Carry a fold's residues to a pose's beads, and refine all atoms in the map."""
    fold, network, goal = candidate
    anchors = lay_on(fold.coordinates, pose.beads, handles=network.rest)
    goal = replace(goal, anchors=anchors, density=misfit)
    start = posed(goal, fold.torsions(), anchors)
    built = settle(fold, goal, [start], FITTING, random, minimize)
    built = built.moved(np.eye(3), volume.centre)
    return MapFit(built, pose.network, volume.resolution, *agreement(built, volume))


def _atomic_misfit(volume: Volume, masses: np.ndarray) -> Misfit:
    padding = (0, 0), (0, SITES - SLOTS)
    lumps = 3 * np.arange(len(masses))[:, None] + GROUPS.argmax(0)
    return Misfit(
        Field(volume, volume.width),
        np.pad(masses, padding).ravel(),
        np.pad(lumps, padding).ravel(),
        volume.width**2 + GROUP_VARIANCE,
    )
