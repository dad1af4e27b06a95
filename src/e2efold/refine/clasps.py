"""Where a knot comes from: loops that are linked, as in a chain.

Nested pairs divide the disc that a backbone bounds into loops. Most knots are one link
between two of them, which may be far apart in the sequence.
"""

import numpy as np
from scipy.sparse import csr_array

from e2efold.molecule.pairs import BasePairs


def clasps(points: np.ndarray, pairs: BasePairs) -> list[tuple[np.ndarray, np.ndarray]]:
    """The residues of each two linked loops, for a trace (L, 3) joined end to end."""
    nested, *_ = pairs.layers() or [pairs]
    sides, loops = _loops(nested)
    linking = loops @ (loops @ _overpasses(points[sides]).T).T
    members = [np.unique(sides[loops[[k]].indices]) for k in range(len(linking))]
    linked = ((members[a], members[b]) for a, b in np.argwhere(np.triu(linking, 1)))
    return [(a, b) for a, b in linked if not np.isin(a, b).any()]


def _loops(nested: BasePairs) -> tuple[np.ndarray, csr_array]:
    """The ends (n, 2) of each link and pair, and each loop's way along them."""
    length, rungs = nested.length, nested.indices
    owners, parents = np.zeros(length, int), []
    for loop, (i, j) in enumerate(sorted(nested.pairs), 1):
        parents.append(owners[i])
        owners[i:j] = loop
    links = np.column_stack([np.arange(length), np.roll(np.arange(length), -1)])
    sides, own = np.vstack([links, rungs[rungs[:, 0].argsort()]]), np.arange(len(rungs))
    ways = np.r_[np.ones(length + len(own)), -np.ones(len(own))]
    places = (
        np.r_[owners, parents, own + 1].astype(int),
        np.r_[: len(sides), length + own],
    )
    return sides, csr_array((ways, places))


def _overpasses(segments: np.ndarray) -> np.ndarray:
    """Shape (n, n): 1 or -1 where one of the segments (n, 2, 3) passes over another."""
    (x, y, z), (dx, dy, dz) = segments[:, 0].T, (segments[:, 1] - segments[:, 0]).T
    turns = np.outer(dx, dy) - np.outer(dy, dx)
    with np.errstate(divide="ignore", invalid="ignore"):
        along = ((x - x[:, None]) * dy - (y - y[:, None]) * dx) / turns
        heights = z[:, None] + along * dz[:, None]
    within = (along > 0) & (along < 1)
    return np.where(within & within.T & (heights > heights.T), np.sign(turns), 0)
