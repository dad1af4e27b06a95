"""How close a model is to a reference, for residues that are already matched."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from e2efold.molecule.pairs import BasePairs
from e2efold.scoring.superposition import best_rotation

LDDT_RADIUS = 15.0
LDDT_TOLERANCES = (0.5, 1.0, 2.0, 4.0)
"""With the radius, in Å, as Mariani et al. define them."""
LDDT_BLOCK = 64
"""Atoms taken at a time: about three residues, whose neighbours are much the same."""
SEARCH_RADII = (4.5, 8.0)
SEARCH_ROUNDS = 20
"""The limits of the TM-score search's radius, in Å, and its rounds, as in US-align."""
SEARCH_BLOCK = 250_000
"""How many distances the TM-score search holds at a time."""
MOST_STARTS = 256
"""Of the TM-score search for each fragment length; US-align tries every residue."""


class Lddt(NamedTuple):
    """The local distance difference test, from 0 to 1."""

    overall: float
    per_residue: np.ndarray
    """NaN for a residue with no neighbours in the reference, shape (L,)."""


class PairScores(NamedTuple):
    """Agreement of two sets of base pairs, from 0 to 1. Two empty sets agree."""

    precision: float
    recall: float
    f1: float
    inf: float
    """Interaction network fidelity (Parisien et al. 2009): √(precision x recall)."""


def pair_scores(predicted: BasePairs, reference: BasePairs) -> PairScores:
    """Count exact pairs only: one that slipped by a base is wrong."""
    shared = len(set(predicted.pairs) & set(reference.pairs))
    return tally_scores(shared, len(predicted.pairs), len(reference.pairs))


def tally_scores(shared: int, predicted: int, reference: int) -> PairScores:
    """From how many things two sets share, and how many each holds."""
    if not predicted and not reference:
        return PairScores(1.0, 1.0, 1.0, 1.0)
    precision, recall = shared / max(predicted, 1), shared / max(reference, 1)
    f1 = 2 * shared / (predicted + reference)
    return PairScores(precision, recall, f1, (precision * recall) ** 0.5)


def lddt(model: np.ndarray, native: np.ndarray) -> Lddt:
    """The share of local distances that are kept (Mariani et al. 2013).

    Coordinates are in Å, shape (L, atoms, 3), or (L, 3) for one atom a residue. Only
    distances between residues count, and an atom that is NaN on either side does not.
    """
    length = len(native)
    model, native = model.reshape(length, -1, 3), native.reshape(length, -1, 3)
    present = ~np.isnan(model + native).any(axis=-1)
    residue = np.nonzero(present)[0]
    model, native = model[present], native[present]

    kept, total = np.zeros(len(native)), np.zeros(len(native))
    for start in range(0, len(native), LDDT_BLOCK):
        rows = slice(start, start + LDDT_BLOCK)
        low, high = native[rows].min(axis=0), native[rows].max(axis=0)
        outside = native[start:] - native[start:].clip(low, high)
        reach = np.einsum("ij,ij->i", outside, outside) < LDDT_RADIUS**2
        columns = start + np.flatnonzero(reach)
        truth = cdist(native[rows], native[columns])
        counted = (truth < LDDT_RADIUS) & (residue[rows, None] < residue[columns])
        error = np.abs(cdist(model[rows], model[columns]) - truth)
        passed = sum((error < limit).view(np.uint8) for limit in LDDT_TOLERANCES)
        for sums, values in ((kept, passed * counted), (total, counted)):
            sums[rows] += values.sum(axis=1)
            sums[columns] += values.sum(axis=0)

    good = np.bincount(residue, kept, length) / len(LDDT_TOLERANCES)
    every = np.bincount(residue, total, length)
    with np.errstate(invalid="ignore"):
        return Lddt(float(good.sum() / every.sum()), good / every)


def tm_scale(length: int) -> float:
    """The distance d0 in Å for an RNA of this length (Gong et al. 2019)."""
    for longest, scale in ((11, 0.3), (15, 0.4), (19, 0.5), (23, 0.6), (29, 0.7)):
        if length <= longest:
            return scale
    return 0.6 * (length - 0.5) ** 0.5 - 2.5


def tm_score(model: np.ndarray, native: np.ndarray, length: int | None = None) -> float:
    """The TM-score of matched C3' atoms (L, 3), as US-align gives it for RNA.

    `length` normalises it; by default, the number of native atoms that are not NaN.
    The search is that of Zhang and Skolnick (2004): superpose a fragment, then again
    and again the atoms that came close. Here many fragments advance at once.
    """
    length = length or int((~np.isnan(native[:, 0])).sum())
    present = ~np.isnan(model + native).any(axis=-1)
    if not present.any():
        return 0.0
    terms = _distance_terms(model[present], native[present])
    scale = tm_scale(length)
    radius = float(np.clip(scale, *SEARCH_RADII))

    best = 0.0
    tried: set[bytes] = set()
    fragments = _fragments(len(terms))
    for subsets in np.array_split(fragments, fragments.size // SEARCH_BLOCK + 1):
        for cutoff in [radius - 1] + [radius + 1] * SEARCH_ROUNDS:
            if not len(subsets):
                break
            squares = _squared_distances(terms, subsets)
            best = max(best, (scale**2 / (scale**2 + squares)).sum(axis=1).max())
            subsets = _untried(_close_atoms(squares, cutoff), tried)
    return float(best / length)


def _fragments(count: int) -> np.ndarray:
    """Masks (n, count) of runs: the whole, halves, quarters... and runs of four."""
    sizes = {max(count >> halvings, min(count, 4)) for halvings in range(5)}
    atoms, masks = np.arange(count), []
    for size in sorted(sizes | {min(count, 4)}, reverse=True):
        room = count - size
        starts = np.linspace(0, room, min(room + 1, MOST_STARTS)).round()[:, None]
        masks.append((atoms >= starts) & (atoms < starts + size))
    return np.concatenate(masks)


def _distance_terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each atom (y xᵀ, x, y, 1, x² + y²), shape (L, 17).

    Both a subset's covariance and the distances after any motion are linear in these.
    """
    x, y = x - x.mean(axis=0, dtype=float), y - y.mean(axis=0, dtype=float)
    products = (y[:, :, None] * x[:, None, :]).reshape(-1, 9)
    return np.column_stack([products, x, y, np.ones(len(x)), (x * x + y * y).sum(1)])


def _squared_distances(terms: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    """Of all atoms, after superposing each subset (n, L) in turn; shape (n, L)."""
    sums = subsets @ terms
    means = sums / sums[:, 15:16]
    x, y = means[:, 9:12], means[:, 12:15]
    rotation = best_rotation(means[:, :9].reshape(-1, 3, 3) - y[..., None] * x[:, None])
    shift = y - np.einsum("nij,nj->ni", rotation, x)
    factors = [
        -2 * rotation.reshape(-1, 9),
        2 * np.einsum("ni,nij->nj", shift, rotation),
        -2 * shift,
        np.square(shift).sum(axis=1),
        np.ones(len(shift)),
    ]
    return np.column_stack(factors) @ terms.T


def _close_atoms(squares: np.ndarray, cutoff: float) -> np.ndarray:
    """Those within the cutoff, which grows in steps of 0.5 Å until there are three."""
    close = squares < cutoff**2
    needed = min(3, squares.shape[1])
    few = close.sum(axis=1) < needed
    farthest = np.sqrt(np.partition(squares[few], needed - 1)[:, needed - 1 : needed])
    close[few] = squares[few] < (cutoff + ((farthest - cutoff) // 0.5 + 1) * 0.5) ** 2
    return close


def _untried(subsets: np.ndarray, tried: set[bytes]) -> np.ndarray:
    keys = map(bytes, np.packbits(subsets, axis=1))
    fresh = {key: row for row, key in enumerate(keys) if key not in tried}
    tried.update(fresh)
    return subsets[list(fresh.values())]
