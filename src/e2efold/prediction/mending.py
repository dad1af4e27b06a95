"""Giving part of a model valid chemistry, clear of the rest and still joined to it."""

from dataclasses import replace

import numpy as np

from e2efold.errors import ChemistryError
from e2efold.formats.whole import WholeModel
from e2efold.molecule.structure import Structure
from e2efold.prediction.options import Options
from e2efold.prediction.rebuilding.inlay import Inlay
from e2efold.prediction.rebuilding.patch import Patch
from e2efold.refine.build import REPAIRING, goal_near, repair

NO_AMBER = "A range that is joined to kept residues is not minimised in AMBER."


def mended(
    whole: WholeModel, part: Structure, options: Options
) -> tuple[Structure, tuple[str, ...]]:
    """The part, moved as little as possible, and notes on that."""
    rna, chosen = whole.modelled(), set(part.residue_ids)
    moving = np.array([id_ in chosen for id_ in rna.residue_ids])
    links = rna.bonded
    joined = (
        moving | np.r_[links & moving[1:], False] | np.r_[False, links & moving[:-1]]
    )
    known = rna.select(joined)
    others = whole.obstacles(known.residue_ids)
    if (joined == moving).all():
        seed, minimize = options.seed, options.minimize
        return repair(part, seed=seed, minimize=minimize, obstacles=others), ()

    moving = moving[joined]
    patch = Patch(
        known,
        np.flatnonzero(joined),
        np.zeros_like(moving),
        moving,
        others,
        np.zeros(3),
    )
    goal = replace(goal_near(known), obstacles=patch.obstacles, fixed=~moving)
    inlay = Inlay(patch, goal, known.coordinates, REPAIRING)
    if not (folds := inlay.folds(1, np.random.default_rng(options.seed))):
        raise ChemistryError(
            "The range cannot be mended between its neighbours. Choose a wider one."
        )
    return folds[0].select(moving), (NO_AMBER,) * options.minimize
