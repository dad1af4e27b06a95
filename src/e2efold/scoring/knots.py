"""Whether an open chain of points is knotted, and where.

Both ends are led away in one direction and joined far off (Millett et al. 2005). The
chain is knotted if most directions give an Alexander determinant other than 1.
"""

from bisect import bisect_left

import numpy as np
from scipy.spatial import KDTree

from e2efold.molecule.geometry import frame

CLOSURES = 15
"""Odd, so that there is a majority, and enough that a loose end seldom sways it."""
FAR = 1e4
"""In Å: outside any molecule."""
FEWEST_CORNERS = 6
"""No polygon with fewer is knotted."""
MOST_CORNERS = 40
"""Beyond this, simplifying a closed chain again is quicker than its determinant."""


def _directions() -> np.ndarray:
    """Spread evenly over the sphere, along a golden spiral."""
    k = np.arange(CLOSURES) + 0.5
    z, turn = 1 - 2 * k / CLOSURES, np.pi * (1 + 5**0.5) * k
    radius = np.sqrt(1 - z * z)
    return np.column_stack([radius * np.cos(turn), radius * np.sin(turn), z])


def knot_determinant(points: np.ndarray) -> int:
    """Of a chain (n, 3): 1 if it is not knotted, 3 for a trefoil, 5 for a figure 8."""
    if len(points) < FEWEST_CORNERS:
        return 1
    # Directions that turn with the chain give the same answer wherever it lies.
    points = points - points.mean(axis=0)
    points = points @ frame(np.zeros(3), points[0], points[len(points) // 2])
    rays = np.array(
        [(points[[0, -1]], points[[0, -1]] + FAR * d) for d in _directions()]
    )
    starts, ends = rays[:, 0], rays[:, 1]
    points = _simplified(points, starts.reshape(-1, 3), ends.reshape(-1, 3))
    found = []
    for first, last in ends:
        closed = np.vstack([first, points, last])
        if len(closed) > MOST_CORNERS:
            closed = _simplified(closed, first[None], last[None])
        found.append(_determinant(closed))
        if 2 * found.count(1) > CLOSURES:
            return 1
    knotted = [value for value in found if value != 1]
    return max(knotted, key=knotted.count)


def knot_core(points: np.ndarray) -> range:
    """What is left of a knotted chain once each end is cut back as far as it can be."""
    places = range(len(points))
    start = bisect_left(places, True, key=lambda k: knot_determinant(points[k:]) == 1)
    rest = points[start - 1 :]
    size = bisect_left(places, True, key=lambda k: knot_determinant(rest[:k]) != 1)
    return places[start - 1 : start - 1 + size]


def piercings(start: np.ndarray, end: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """1 or -1 by direction where segments (n, 3) cross triangles (n, 3, 3), or 0."""
    spokes, line = corners - start[:, None], end - start
    normals = np.cross(spokes[:, 1] - spokes[:, 0], spokes[:, 2] - spokes[:, 0])
    height, rise = (np.einsum("ni,ni->n", normals, v) for v in (spokes[:, 0], line))
    met = np.flatnonzero((height * rise > 0) & (np.abs(height) < np.abs(rise)))
    sides = np.cross(spokes[met], spokes[met][:, [1, 2, 0]])
    turns = np.einsum("nki,ni->nk", sides, line[met]) * rise[met, None]
    signs = np.zeros(len(start), dtype=int)
    signs[met] = np.sign(rise[met]) * (turns > 0).all(axis=1)
    return signs


def near(starts: np.ndarray, ends: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The indices (2, m) of segments and of triangles near enough to cross."""
    middles, halves = (starts + ends) / 2, np.linalg.norm(ends - starts, axis=1) / 2
    centres = corners.mean(axis=1)
    radii = np.linalg.norm(corners - centres[:, None], axis=-1).max(axis=1)
    found = KDTree(middles).sparse_distance_matrix(
        KDTree(centres), halves.max() + radii.max(), output_type="ndarray"
    )
    i, j = found["i"], found["j"]
    return np.array([i, j])[:, found["v"] <= halves[i] + radii[j]]


def _simplified(points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Cut every corner that nothing passes through (Koniaris and Muthukumar 1991).

    The ends stay, and the segments from `starts` to `ends` are in the way too. Every
    other corner is tried at once, so the short cuts must not cross each other either.
    """
    first, idle = 1, 0
    while idle < 2 and len(points) > 2:
        tips = np.arange(first, len(points) - 1, 2, dtype=int)
        first, idle = 3 - first, idle + 1
        if not len(tips):
            continue
        corners = points[np.column_stack([tips - 1, tips, tips + 1])]
        links = np.arange(len(points) - 1)
        a, b = np.r_[links, tips - 1], np.r_[links + 1, tips + 1]
        segment, triangle = near(points[a], points[b], corners)
        apart = (b[segment] < tips[triangle] - 1) | (a[segment] > tips[triangle] + 1)
        segment, triangle = segment[apart], triangle[apart]
        ray, other = _near_rays(starts, ends, corners)
        triangle = np.concatenate([triangle, other])
        hits = piercings(
            np.concatenate([points[a[segment]], starts[ray]]),
            np.concatenate([points[b[segment]], ends[ray]]),
            corners[triangle],
        )
        blocked = np.bincount(triangle[hits != 0], minlength=len(tips)) > 0
        if not blocked.all():
            points, idle = np.delete(points, tips[~blocked], axis=0), 0
    return points


def _near_rays(starts: np.ndarray, ends: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """As `near`, for a few long segments. None blocks a triangle that it touches."""
    lines = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True)
    away = corners[:, 1] - starts[:, None]
    squares = (away * away).sum(axis=-1) - np.einsum("rti,ri->rt", away, lines) ** 2
    reach = np.square(corners - corners[:, 1:2]).sum(axis=-1).max(axis=1)
    ray, triangle = np.nonzero(squares <= reach)
    own = (corners[triangle, ::2] == starts[ray, None]).all(axis=-1).any(axis=-1)
    own |= (corners[triangle, 2] == ends[ray]).all(axis=-1)
    return np.array([ray[~own], triangle[~own]])


def _determinant(polygon: np.ndarray) -> int:
    """The Alexander polynomial at -1 of a closed polygon, as seen along z."""
    count = len(polygon)
    if count < FEWEST_CORNERS:
        return 1
    steps = np.roll(polygon, -1, axis=0) - polygon
    i, j = np.triu_indices(count, 2)
    i, j = i[j - i < count - 1], j[j - i < count - 1]

    def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]

    gap = polygon[j] - polygon[i]
    with np.errstate(divide="ignore", invalid="ignore"):
        s, t = [cross(gap, steps[k]) / cross(steps[i], steps[j]) for k in (j, i)]
    met = (s > 0) & (s < 1) & (t > 0) & (t < 1)
    i, j, s, t = i[met], j[met], s[met], t[met]
    if (crossings := len(i)) < 3:
        return 1
    below = polygon[i, 2] + s * steps[i, 2] < polygon[j, 2] + t * steps[j, 2]
    under, over = np.where(below, [i + s, j + t], [j + t, i + s])

    # Arc k runs from the underpass before k to underpass k.
    order, rows = np.argsort(under), np.arange(crossings)
    matrix = np.zeros((crossings, crossings))
    matrix[rows, rows] = matrix[rows, (rows + 1) % crossings] = -1
    matrix[rows, np.searchsorted(under[order], over[order]) % crossings] += 2
    return round(np.exp(min(np.linalg.slogdet(matrix[1:, 1:])[1], 20)))
