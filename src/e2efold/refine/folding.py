"""Fold ideal nucleotides under restraints, from soft and coarse to stiff and fine."""

import numpy as np

from e2efold.molecule.nucleotides import SLOTS
from e2efold.refine.bonding import (
    COARSE_SKIN,
    FINE_SKIN,
    closure,
    obstruction,
    pairing,
    repulsion,
    site_radii,
    torsion_wells,
)
from e2efold.refine.descent import Preconditioner, compliance, descend
from e2efold.refine.goal import Goal, Stage
from e2efold.refine.kinematics import CHI, SITES, VARIABLES, IdealChain, turned
from e2efold.refine.noncanonical import edge_pairing
from e2efold.refine.ranges import RangeWalls
from e2efold.refine.suites import (
    SLACK,
    conformer_torsions,
    nearest_conformers,
    torsion_costs,
)
from e2efold.refine.terms import DistanceTable, Term, Tether, Vectors, column, total

BRISK_LENGTH, PATIENCE = 128, 0.3
"""Longer chains settle more slowly, so their steps grow as this power of the length."""
LONGEST_STEP = 2.0
"""In Å: less than an atom's width, so that strands do not jump through each other."""
TETHER_GIVE = 0.5
"""In Å. Beyond it the pull levels off, so that a misplaced atom is given up."""
FIRM, LOST_TRUST = 2.5, 0.1
"""A stated pair holds so much more than a predicted one, until faults that last have
brought the trust in it this low."""
CENTRING = 0.1
"""The strength of a well at a conformer's mean, where none is asked for near it."""
LEANING = 0.5
"""The weight of the torsions that are asked for, in the choice of conformers."""
MOST_CLOSURE = 4
"""The links of a distrusted residue are stiffened, but only up to so many times."""
PAIR_HOLD, DISTANCE_HOLD, RANGE_HOLD, TETHER_HOLD, FREE_HOLD = 5, 0.3, 5, 10, 0.05
"""How stiffly a pair, a sharp distogram, a range, a tether and nothing hold a residue.
These only shape the steps of the descent, and are no part of the energy."""


def fold(
    goal: Goal, sites: np.ndarray, stages: tuple[Stage, ...], trust: np.ndarray
) -> np.ndarray:
    """Take ideal residues (L, SITES, 3) through the stages.

    `trust` (L,) scales the restraints on each residue, but not its chemistry.
    """
    broad = any(stage.broad for stage in stages)
    terms, moving = energy_terms(goal, sites, trust, broad=broad), goal.moving
    patience = max(1, moving.sum() / BRISK_LENGTH) ** PATIENCE
    for stage in stages:
        own = terms
        if stage.suites:
            sites, wells = _in_conformers(goal, sites, stage, trust)
            own = terms | {"torsions": wells}
        active = _weighted(own, stage, trust[moving])
        smoother = _smoother(goal, stage, trust)
        steps = round(patience * stage.steps)
        sites = _relax(sites, moving, active, steps, smoother)
    return sites


def _in_conformers(
    goal: Goal, sites: np.ndarray, stage: Stage, trust: np.ndarray
) -> tuple[np.ndarray, Term]:
    """The residues, turned to their conformers, and the wells that hold them."""
    costs = LEANING * torsion_costs(goal.torsions, goal.torsion_strengths)
    conformers, misfits = nearest_conformers(sites, goal.puckers, costs)
    chosen = conformer_torsions(conformers, goal.links & (misfits < stage.misfit))
    chosen[~goal.moving] = np.nan
    held = ~np.isnan(chosen)
    overruled = held & ~(np.cos(chosen - goal.torsions) > np.cos(SLACK))
    targets = np.where(overruled, chosen, goal.torsions)
    strengths = np.where(overruled, CENTRING, goal.torsion_strengths)
    strengths *= np.sqrt(trust)[:, None] * goal.moving[:, None]
    firmness = held * trust[:, None] ** 0.25 * stage.suites / stage.torsions
    walls = np.stack(
        [np.nan_to_num(chosen), np.broadcast_to(SLACK, held.shape), firmness]
    )
    wells = torsion_wells(goal.closing, targets, strengths, walls)
    return turned(sites, chosen), wells


def energies(goal: Goal, folds: list[np.ndarray], stage: Stage) -> np.ndarray:
    """Of each of some folds (L, SITES, 3), with every restraint trusted."""
    trust = np.ones(len(goal.codes))
    active = _weighted(energy_terms(goal, folds[0], trust), stage, trust[goal.moving])
    return np.concatenate([total(active, _points(sites))[0] for sites in folds])


def energy_terms(
    goal: Goal, sites: np.ndarray, trust: np.ndarray, *, broad: bool = True
) -> dict[str, Term]:
    """By their names in `Stage`. The `broad` table is large, and may be left out."""
    moving, links = goal.moving, goal.closing
    strengths = goal.torsion_strengths * np.sqrt(trust)[:, None] * moving[:, None]
    stiffness = np.minimum(trust**-0.5, MOST_CLOSURE)
    solid = goal.joined[:, None] & (moving[:, None] | ~np.isnan(sites[..., 0]))
    coarse, fine = (site_radii(goal.codes, coarse=c) * solid for c in (True, False))
    firmness = np.where(goal.firm, FIRM / np.sqrt(trust.clip(LOST_TRUST)), 1)
    terms: dict[str, Term] = {
        "closure": closure(sites[moving][0], links, stiffness),
        "pairs": pairing(goal.pairs, np.sqrt(trust) * firmness),
        "torsions": torsion_wells(links, goal.torsions, strengths),
        "spheres": repulsion(coarse, links, COARSE_SKIN),
        "atoms": repulsion(fine, links, FINE_SKIN),
    }
    places = np.full_like(sites, np.nan)
    places[:, :SLOTS] = goal.anchors
    held = (trust * goal.anchor_strengths).repeat(SITES)
    terms["tether"] = Tether(places.reshape(-1, 3), held, TETHER_GIVE)
    if goal.obstacles is not None:
        terms["obstacles"] = obstruction(fine * moving[:, None], goal.obstacles)
    if sample := goal.distances:
        vectors = Vectors(
            SITES * sample.residues + sample.slots[:, None], sites.size // 3
        )
        weights = column(trust[sample.residues].min(-1))
        if broad:
            terms["broad"] = DistanceTable(vectors, weights * sample.broad_energies())
        terms["sharp"] = DistanceTable(vectors, weights * sample.sharp_energies())
    if goal.noncanonical:
        terms["noncanonical"] = edge_pairing(goal.noncanonical, goal.codes, trust)
    if goal.density:
        terms["density"] = goal.density
    if goal.ranges:
        terms["ranges"] = RangeWalls(goal.ranges, trust)
    return terms


def _weighted(
    terms: dict[str, Term], stage: Stage, trust: np.ndarray
) -> list[tuple[float, Term]]:
    """The terms that a stage uses. `trust` is of the moving residues."""
    density = stage.density * len(trust) * trust.min() ** 0.5
    weights = stage._replace(density=density)._asdict()
    weights["noncanonical"] = stage.pairs * bool(stage.sharp)
    weights["obstacles"] = max(stage.spheres, stage.atoms)
    return [(weights[key], term) for key, term in terms.items() if weights[key]]


def _smoother(goal: Goal, stage: Stage, trust: np.ndarray) -> Preconditioner:
    """A rough inverse Hessian: residues that are held together move together."""
    springs = np.diag(stage.closure * goal.links.astype(float), 1)
    springs[tuple(goal.pairs.indices.T)] += PAIR_HOLD * stage.pairs
    if sample := goal.distances:
        sharpness = np.square(sample.probabilities).sum(-1) ** 2
        stiffness = DISTANCE_HOLD * (stage.broad + stage.sharp) * sharpness
        np.add.at(springs, tuple(sample.residues.T), stiffness)
    if ranges := goal.ranges:
        np.add.at(springs, tuple(ranges.residues[ranges.inside].T), RANGE_HOLD)
    moving = goal.moving
    grounding = TETHER_HOLD * stage.tether * trust * goal.anchor_strengths + FREE_HOLD
    grounding = (grounding + (springs + springs.T)[:, ~moving].sum(1))[moving]
    springs = springs[np.ix_(moving, moving)]
    shifting = compliance(springs, grounding)

    # A base turns free of its two links, and the backbone's hinges feel little else.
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


def _points(sites: np.ndarray) -> np.ndarray:
    """As terms take them."""
    return np.nan_to_num(sites).reshape(-1, 3).T[..., None].astype(np.float32, "C")


def _relax(
    start: np.ndarray,
    moving: np.ndarray,
    terms: list[tuple[float, Term]],
    steps: int,
    smoother: Preconditioner,
) -> np.ndarray:
    chain, points = IdealChain(start[moving]), _points(start)
    own = slice(None) if moving.all() else np.flatnonzero(moving.repeat(SITES))

    def objective(variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        placed, axes = chain.place(variables)
        points[:, own] = placed
        energy, gradient = total(terms, points)
        return energy, chain.pull_back(placed, axes, gradient[:, own])

    variables, _ = descend(objective, chain.rest(), steps, smoother, LONGEST_STEP)
    sites = start.copy()
    sites[moving] = chain.sites(variables)
    return sites
