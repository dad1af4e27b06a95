"""Find the atoms that two files share, whatever their names and wherever they lie."""

from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from e2efold.scoring.superposition import superpose

SAME_PLACE = 0.1
"""In Å: more than files round by, and less than two models ever agree to by chance."""
WINDOW = 4
"""Residues in a row. Their six distances tell one place in a molecule from another."""
SEEDS, LOOKALIKES = 12, 16
"""How many windows are tried, and in how many places each, as copies may be exact."""


def coinciding(ours: np.ndarray, theirs: np.ndarray) -> list[np.ndarray]:
    """The ways in which a rigid motion lays half of one set of points on the other.

    Points are (L, 3), NaN if missing. Each way is pairs of indices, shape (2, n).
    """
    (starts, shapes), (other_starts, other_shapes) = _windows(ours), _windows(theirs)
    if not len(starts) or not len(other_starts):
        return []
    errors, alike = KDTree(other_shapes).query(
        shapes, LOOKALIKES, distance_upper_bound=SAME_PLACE
    )
    seeds = np.flatnonzero(np.isfinite(errors[:, 0]))
    here, there = (np.flatnonzero(~np.isnan(p[:, 0])) for p in (ours, theirs))
    tree, window = KDTree(theirs[there]), np.arange(WINDOW)

    def under(i: np.ndarray, j: np.ndarray, reach: float) -> np.ndarray:
        rotation, translation = superpose(ours[i], theirs[j])
        moved = ours[here] @ rotation.T + translation
        distances, nearest = tree.query(moved, distance_upper_bound=reach)
        close = np.flatnonzero(np.isfinite(distances))
        close = np.sort(close[np.unique(nearest[close], return_index=True)[1]])
        return np.array([here[close], there[nearest[close]]])

    ways, enough = {}, max(WINDOW, min(len(here), len(there)) / 2)
    for seed in seeds[:: len(seeds) // SEEDS + 1]:
        for place in alike[seed][np.isfinite(errors[seed])]:
            # A window's rounding errors grow with distance, so fit once more.
            i, j = under(starts[seed] + window, other_starts[place] + window, 1.0)
            if len(i) >= enough and (way := under(i, j, SAME_PLACE)).shape[1] >= enough:
                ways[way.tobytes()] = way
    return list(ways.values())


def _windows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each complete window starts (n,), and its distances (n, 6)."""
    starts = np.arange(max(len(points) - WINDOW + 1, 0))[:, None]
    a, b = np.array(list(combinations(range(WINDOW), 2))).T
    shapes = np.linalg.norm(points[starts + a] - points[starts + b], axis=-1)
    real = (shapes > SAME_PLACE).all(axis=1)
    return starts[real, 0], shapes[real]
