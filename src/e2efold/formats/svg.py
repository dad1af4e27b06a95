"""Shapes in the plain subset of SVG that Qt and slide programs draw."""

from collections.abc import Sequence
from xml.sax.saxutils import escape

import numpy as np

INK, FAINT = "#1f2430", "#8a909c"


def line(start: np.ndarray, end: np.ndarray, colour: str, width: float) -> str:
    (x1, y1), (x2, y2) = start, end
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width)


def path(points: np.ndarray, colour: str, width: float, **style: str) -> str:
    return tag(
        "polyline",
        points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points),
        fill="none",
        stroke=colour,
        stroke_width=width,
        stroke_linecap="round",
        stroke_linejoin="round",
        **style,
    )


def text(
    centre: Sequence[float] | np.ndarray,
    text: str,
    size: int,
    fill: str,
    *,
    bold: bool = False,
    anchor: str = "middle",
) -> str:
    x, y = centre
    return (
        f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}" font-size="{size}" fill="{fill}" '
        f'font-weight="{"bold" if bold else "normal"}" text-anchor="{anchor}">'
        f"{escape(text)}</text>"
    )


def tag(name: str, **attributes: float | str) -> str:
    settings = ""
    for key, value in attributes.items():
        shown = value if isinstance(value, str) else f"{value:.1f}"
        settings += f' {key.replace("_", "-")}="{shown}"'
    return f"<{name}{settings}/>"
