"""Pairs of any family in a diagram, with the symbols of Leontis and Westhof (2001)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from e2efold.formats import svg
from e2efold.formats.diagram_layout import RADIUS, STEP
from e2efold.molecule.interactions import Pair

SYMBOL = 3.8
"""Half the width of a symbol: two fit between the bases of a helix's pair."""
BOWS = STEP * np.array([0, 0.5, -0.5, 0.9, -0.9, 1.3, -1.3])
"""How far a line may curve aside to make room for its symbols, straightest first."""
PLACES = np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74])
"""Where along a line its symbols may sit, the middle first."""
ROOM = RADIUS + SYMBOL + 1
CURVE = np.linspace(0, 1, 21)
MOSTLY_HIDDEN = 0.5
"""A line with this share of it under bases, as along a strand, curves aside."""
RUNG = 2 * STEP
"""A longer line crosses the drawing, so it is thinner."""


class Link(NamedTuple):
    """A pair, and the look of its line."""

    pair: Pair
    colour: str
    dashed: bool = False


def draw_links(
    links: Sequence[Link], points: np.ndarray, taken: np.ndarray
) -> tuple[list[str], list[str], np.ndarray]:
    """Lines to go under the bases, and symbols, clear of `taken` (n, 2), to go over.

    The last value is `taken` with the places of the symbols.
    """
    lines, symbols, drawn = [], [], KDTree(taken)
    placed = np.empty((0, 2))
    for (i, j, family, canonical), colour, dashed in links:
        start, end = points[i], points[j]
        length = float(np.linalg.norm(end - start))
        if canonical and length < RUNG:
            lines.append(link_line(np.array([start, end]), colour, 2.2, dashed))
            continue
        curves = _curves(start, end, CURVE)
        hidden = (drawn.query(curves)[0] < RADIUS).mean(axis=1) > MOSTLY_HIDDEN
        if canonical:
            lines.append(link_line(curves[hidden.argmin()], colour, 1.2, dashed))
            continue
        edges = dict.fromkeys(family[1:])
        forward = (end - start) / length
        shifts = (np.arange(len(edges)) - (len(edges) - 1) / 2) * (2 * SYMBOL + 1.5)
        spots = _curves(start, end, PLACES)[:, :, None] + shifts[:, None] * forward
        room = drawn.query(spots)[0].clip(max=ROOM)
        if len(placed):
            room = np.minimum(room, KDTree(placed).query(spots)[0] + RADIUS - SYMBOL)
        room = room.min(axis=-1) - SYMBOL * hidden[:, None]
        bow, place = divmod(int(room.argmax()), len(PLACES))
        lines.append(link_line(curves[bow], colour, 1.2, dashed))
        placed = np.vstack([placed, spots[bow, place]])
        ways = (-forward, forward) if len(edges) > 1 else (forward,)
        symbols += [
            _symbol(edge, family[0] == "c", spot, way, colour)
            for edge, spot, way in zip(edges, spots[bow, place], ways, strict=True)
        ]
    return lines, symbols, np.vstack([taken, placed])


def link_line(points: np.ndarray, colour: str, width: float, dashed: bool) -> str:
    """Through points (n, 2)."""
    style = {"stroke_dasharray": f"{width:.1f},{2 * width:.1f}"} if dashed else {}
    return svg.path(points, colour, width, **style)


def family_key(colour: str) -> list[str]:
    """A legend, centred on x = 0."""
    heading = "Edges of non-canonical pairs: filled for cis, open for trans"
    shapes = [svg.text((0, 6), heading, 13, svg.INK)]
    for x, edge in ((-170, "Watson-Crick"), (-40, "Hoogsteen"), (80, "Sugar")):
        shapes += [
            _symbol(edge[0], cis, np.array([x + dx, 32.0]), np.array([1, 0]), colour)
            for dx, cis in ((0, True), (13, False))
        ]
        shapes.append(svg.text((x + 23, 32), edge, 12, svg.INK, anchor="start"))
    return shapes


def _curves(start: np.ndarray, end: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Points at these fractions of a parabola for each bow, shape (bows, n, 2)."""
    x, y = step = end - start
    aside = np.array([-y, x]) / np.hypot(x, y)
    heights = 4 * along * (1 - along) * BOWS[:, None]
    return start + along[:, None] * step + heights[..., None] * aside


def _symbol(
    edge: str, cis: bool, centre: np.ndarray, way: np.ndarray, colour: str
) -> str:
    """A circle, a square, or a triangle that points along `way`."""
    style = {
        "fill": colour if cis else "white",
        "stroke": colour,
        "stroke_width": "1.2",
    }
    if edge == "W":
        return svg.tag("circle", cx=centre[0], cy=centre[1], r=SYMBOL, **style)
    square = 0.9 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    outline = square if edge == "H" else np.array([1.1, -0.9 + 1.1j, -0.9 - 1.1j])
    corners = complex(*centre) + SYMBOL * complex(*way) * outline
    points = " ".join(f"{corner.real:.1f},{corner.imag:.1f}" for corner in corners)
    return svg.tag("polygon", points=points, **style)
