"""The chance that a rebuilt residue is right, in the frame of the kept atoms.

pLDDT cannot tell that, since a well-formed hairpin may point the wrong way. Signs are
weighed by logistic regression; `benchmarks/rebuilding_calibration.py` fits the weights.
"""

import json
from importlib.resources import files

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from e2efold.cryoem.judging import NEAR, smoothed
from e2efold.formats.residue_edits import superposed
from e2efold.molecule.nucleotides import C1, WATSON_CRICK_N
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.steps import fewest_steps
from e2efold.molecule.structure import Structure
from e2efold.network.confidence import SHARE_LIMITS
from e2efold.network.interface import Confidence
from e2efold.prediction.rebuilding.patch import Patch
from e2efold.scoring.base_pairs import find_base_pairs

Signs = dict[str, np.ndarray]
"""Each of shape (n,), for the new residues. All are the higher, the better."""
Weights = dict[str, dict[str, float]]

WEIGHTS: Weights = json.loads(
    (files("e2efold.weights") / "rebuild_confidence.json").read_text()
)
"""In the log-odds: `alone` with no map, and `in map`, which takes those as a sign."""
RIGHT = 3.0
"""In Å, as the RMSD of a residue's atoms. A flipped base or a slip is further off."""
BEARINGS = 16
"""So many of the nearest kept residues give the frame that a new one is judged in."""
PACKING = 6.0
"""In Å: RNA this near to a base holds it in place, and kept RNA twice as well. Other
atoms tell nothing, since the network does not see them."""
LEVELS = (0.25, 0.8)
"""Of the kept residues' density: nothing is vouched for below the first, and less
than otherwise below the second. Under 0.7, a third of the tuning bases were wrong."""
FURTHEST = 50
"""The steps that are counted for a chain that is tied to nothing."""


def fold_signs(
    patch: Patch, guess: Structure, fold: Structure, assessed: Confidence
) -> Signs:
    """What the network, whose own atoms are `guess`, and the fold itself tell."""
    assert assessed.aligned_error is not None
    new, held = patch.new, np.flatnonzero(~patch.free)
    sugars, pairs = fold.coordinates[:, C1], find_base_pairs(fold)
    near = held[cdist(sugars, sugars[held]).argsort(1)[:, :BEARINGS]]
    errors = assessed.aligned_error + assessed.aligned_error.T
    frame = np.unique(near[new])
    guessed = guess.moved(
        *superposed(guess.coordinates[frame], fold.coordinates[frame])
    )
    strayed = np.nanmean(np.square(guessed.coordinates - fold.coordinates).sum(-1), 1)
    counts = fold.atom_mask * np.where(patch.moving, 1, 2)[:, None]
    atoms = KDTree(fold.coordinates.reshape(-1, 3).repeat(counts.ravel(), axis=0))
    edges = fold.coordinates[:, WATSON_CRICK_N]
    along, across = (
        fewest_steps(fold.sequence.linked, own, indices=held, min_only=True)
        for own in (BasePairs(len(fold)), pairs)
    )
    local = {
        "plddt": logit((assessed.plddt / 100).clip(*SHARE_LIMITS)),
        "aligned": -np.log1p(np.take_along_axis(errors, near, 1).mean(1) / 2),
        "as guessed": -np.log1p(np.sqrt(strayed)),
        "packed": np.log(atoms.query_ball_point(edges, PACKING, return_length=True)),
        "paired": (pairs.partners >= 0).astype(float),
        "near a joint": -np.log1p(along.clip(max=FURTHEST)),
        "tied": -np.log1p(across.clip(max=FURTHEST)),
    }
    signs = {"constant": np.ones(new.sum())}
    for name, values in local.items():
        signs[name] = values[new]
        signs[f"wide {name}"] = smoothed(
            values[new], fold.select(new).sequence, 3 * NEAR
        )
    return signs


def log_odds(signs: Signs, weights: dict[str, float]) -> np.ndarray:
    return np.sum([weight * signs[name] for name, weight in weights.items()], axis=0)


def chances(
    signs: Signs, in_map: Signs | None, weights: Weights = WEIGHTS
) -> np.ndarray:
    """A map never vouches for a base or a backbone that has no density."""
    odds = log_odds(signs, weights["alone"])
    if in_map is None:
        return expit(odds)
    odds = log_odds(in_map | {"alone": odds}, weights["in map"])
    faintest = np.minimum(in_map["base level"], in_map["backbone level"])
    return expit(odds) * np.interp(faintest, LEVELS, [0, 1])
