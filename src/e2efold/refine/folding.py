"""Fold ideal nucleotides under restraints, from soft and coarse to stiff and fine."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.pairs import BasePairs
from e2efold.refine.bonding import (
    closure,
    obstruction,
    pairing,
    repulsion,
    torsion_wells,
)
from e2efold.refine.descent import Preconditioner, compliance, descend
from e2efold.refine.distograms import DistanceSample
from e2efold.refine.kinematics import CHI, SITES, VARIABLES, IdealChain
from e2efold.refine.terms import DistanceTable, Term, Tether, Vectors, column, total


class Stage(NamedTuple):
    """A number of steps, and the weight of each term during them."""

    steps: int
    closure: float
    broad: float = 0
    sharp: float = 0
    tether: float = 1
    pairs: float = 1
    torsions: float = 1
    spheres: float = 0
    atoms: float = 0
    density: float = 0
    """For each residue."""


@dataclass(frozen=True, eq=False)
class Goal:
    """All that one RNA is folded towards."""

    codes: np.ndarray
    links: np.ndarray
    """Whether residues i and i + 1 are to be bonded, shape (L - 1,)."""
    puckers: np.ndarray
    torsions: np.ndarray
    """In radians, shape (L, 7)."""
    torsion_strengths: np.ndarray
    pairs: BasePairs
    anchors: np.ndarray
    """Where each atom is tethered, or NaN. Shape (L, SLOTS, 3)."""
    distances: DistanceSample | None = None
    density: Term | None = None
    anchor_strengths: np.ndarray | float = 1.0
    """How firmly each residue is tethered, shape (L,)."""
    obstacles: KDTree | None = None
    """Other atoms, which stay where they are."""


def fold(
    goal: Goal, starts: list[np.ndarray], stages: tuple[Stage, ...], trust: np.ndarray
) -> np.ndarray:
    """Take ideal residues (L, SITES, 3) through the stages; the first picks a start.

    `trust` (L,) scales the restraints on each residue, but not its chemistry.
    """
    terms = energy_terms(goal, starts[0], trust)
    patience = max(1, len(trust) / 128) ** 0.6  # long chains settle more slowly
    for stage in stages:
        density = stage.density * len(trust) * trust.min() ** 0.5
        weights = stage._replace(density=density)._asdict()
        weights["obstacles"] = max(stage.spheres, stage.atoms)
        active = [(weights[key], term) for key, term in terms.items() if weights[key]]
        smoother = _smoother(goal, stage, trust)
        steps = round(patience * stage.steps)
        ends = [_relax(IdealChain(s), active, steps, smoother) for s in starts]
        starts = [min(ends, key=lambda end: end[1])[0]]
    return starts[0]


def energy_terms(goal: Goal, sites: np.ndarray, trust: np.ndarray) -> dict[str, Term]:
    """By their names in `Stage`."""
    strengths = goal.torsion_strengths * np.sqrt(trust)[:, None]
    terms: dict[str, Term] = {
        "closure": closure(sites, goal.links, np.minimum(trust**-0.5, 4)),
        "pairs": pairing(goal.pairs, trust),
        "torsions": torsion_wells(goal.links, goal.torsions, strengths),
        "spheres": repulsion(goal.codes, goal.links, coarse=True),
        "atoms": repulsion(goal.codes, goal.links, coarse=False),
    }
    places = np.full_like(sites, np.nan)
    places[:, :SLOTS] = goal.anchors
    held = (trust * goal.anchor_strengths).repeat(SITES)
    terms["tether"] = Tether(places.reshape(-1, 3), held, give=0.5)
    if goal.obstacles is not None:
        terms["obstacles"] = obstruction(goal.codes, goal.obstacles)
    if sample := goal.distances:
        vectors = Vectors(
            SITES * sample.residues + sample.slots[:, None], sites.size // 3
        )
        weights = column(trust[sample.residues].min(-1))
        terms["broad"] = DistanceTable(vectors, weights * sample.broad_energies())
        terms["sharp"] = DistanceTable(vectors, weights * sample.sharp_energies())
    if goal.density:
        terms["density"] = goal.density
    return terms


def _smoother(goal: Goal, stage: Stage, trust: np.ndarray) -> Preconditioner:
    """A rough inverse Hessian: residues that are held together move together."""
    springs = np.diag(stage.closure * goal.links.astype(float), 1)
    springs[*goal.pairs.indices.T] += 5 * stage.pairs
    if sample := goal.distances:
        sharpness = np.square(sample.probabilities).sum(-1) ** 2
        stiffness = 0.3 * (stage.broad + stage.sharp) * sharpness
        np.add.at(springs, tuple(sample.residues.T), stiffness)
    grounding = 10 * stage.tether * trust * goal.anchor_strengths + 0.05
    shifting = compliance(springs, grounding)

    held = (springs + springs.T).sum(1) + grounding
    turning = np.empty((VARIABLES, len(held), 1), np.float32)
    turning[:CHI, :, 0] = 2 / held
    turning[CHI, :, 0] = 2 / (held - 1.8 * stage.closure).clip(1 + stage.atoms / 5)
    turning[CHI + 1 :] = 2 / (stage.closure + 1)

    def smooth(gradient: np.ndarray) -> np.ndarray:
        step = gradient * turning
        step[:3, :, 0] = gradient[:3, :, 0] @ shifting
        return step

    return smooth


def _relax(
    chain: IdealChain,
    terms: list[tuple[float, Term]],
    steps: int,
    smoother: Preconditioner,
) -> tuple[np.ndarray, float]:
    def objective(variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, axes = chain.place(variables)
        energy, gradient = total(terms, points)
        return energy, chain.pull_back(points, axes, gradient)

    variables, energy = descend(
        objective, chain.rest(), steps, smoother, longest_step=2.0
    )
    return chain.sites(variables), energy.item()
