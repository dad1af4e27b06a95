"""A secondary structure as SVG, in the plain subset that Qt and slide programs draw."""

from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

import numpy as np
from scipy.spatial import KDTree

from e2efold.formats.diagram_layout import STEP, base_positions
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

__all__ = ["base_positions", "draw_diagram"]

BANDS = (
    (0.9, "#0053d6", "> 0.9"),
    (0.7, "#65cbf3", "0.7\u20130.9"),
    (0.5, "#ffdb13", "0.5\u20130.7"),
    (-1.0, "#ff7d45", "< 0.5"),
)
"""The colours of pLDDT, which readers of predicted structures know."""
INK, FAINT, KNOT, BLANK = "#1f2430", "#8a909c", "#e59ad0", "#e8eaee"
RADIUS = 0.42 * STEP
MARGIN = 2.2 * STEP
CAPTION_WIDTH = 470.0
"""What the legend needs. Title and legend grow with drawings much wider than this."""
NUMBER_EVERY = 10


def draw_diagram(
    sequence: RnaSequence,
    pairs: BasePairs,
    probabilities: np.ndarray | None = None,
    *,
    title: str = "",
    colours: Sequence[str] | None = None,
    numbers: Sequence[int] | None = None,
) -> str:
    """Draw the bases at `base_positions`, with pseudoknots as linked pink bands.

    A base is coloured by the probability that it is as drawn, unless `colours` gives
    one `#rrggbb` a residue. `numbers` replaces counting from 1.
    """
    points = base_positions(sequence, pairs)
    nested, *knots = pairs.layers() or [pairs]
    keyed = colours is None and probabilities is not None
    legend = list(_legend(bool(knots))) if keyed else []
    if colours is None:
        colours = _confidence_colours(pairs, probabilities)
    rungs = points[nested.indices].mean(axis=1)
    chains = np.split(points, np.flatnonzero(~sequence.linked) + 1)
    numbers = range(1, len(sequence) + 1) if numbers is None else numbers
    shapes = [
        *_knots([stem for layer in knots for stem in layer.stems()], points),
        *(_path(chain, FAINT, 1.6) for chain in chains),
        *_rungs(sequence, nested, points),
        *_labels(sequence, points, np.vstack([points, rungs]), numbers),
        *_bases(sequence, points, colours),
    ]
    return _page(shapes, points.max(axis=0), title, legend)


def _confidence_colours(
    pairs: BasePairs, probabilities: np.ndarray | None
) -> list[str]:
    if probabilities is None:
        return [BLANK] * pairs.length
    confidence = 1 - probabilities.sum(axis=1)
    i, j = pairs.indices.T
    confidence[i] = confidence[j] = probabilities[i, j]
    return [next(fill for low, fill, _ in BANDS if c > low) for c in confidence]


def _page(shapes: list[str], extent: np.ndarray, title: str, legend: list[str]) -> str:
    title = "".join(filter(str.isprintable, title))[:80]
    width = max(extent[0] + 2 * MARGIN, CAPTION_WIDTH * bool(legend), 12.0 * len(title))
    zoom = max(1.0, width / (2 * CAPTION_WIDTH))
    above, below = 36 * zoom * bool(title), 56 * zoom * bool(legend)
    left, top = (extent[0] - width) / 2, -MARGIN - above
    height = extent[1] + 2 * MARGIN + above + below
    captions = [
        (top + 28 * zoom, [_text((0, 0), title, 20, INK, bold=True)] * bool(title)),
        (top + height - below, legend),
    ]
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f'width="{width / zoom:.0f}" height="{height / zoom:.0f}" '
        f'viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}" '
        'font-family="Helvetica, Arial, sans-serif" text-anchor="middle">',
        _tag("rect", x=left, y=top, width=width, height=height, fill="white"),
        *shapes,
        *(
            f'<g transform="translate({extent[0] / 2:.1f} {y:.1f}) scale({zoom:.2f})">'
            f"{''.join(content)}</g>"
            for y, content in captions
            if content
        ),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _legend(knotted: bool) -> Iterator[str]:
    heading = "Probability that a base is paired, or unpaired, as drawn"
    yield _text((0, 6), heading, 13, INK)
    keys = [band[1:] for band in BANDS] + [(KNOT, "pseudoknot")] * knotted
    for k, (fill, label) in enumerate(keys):
        x = 82.0 * (k - len(keys) / 2) + 4
        yield _tag("circle", cx=x, cy=32.0, r=7.0, fill=fill)
        yield _text((x + 11, 32), label, 12, INK, anchor="start")


def _rungs(
    sequence: RnaSequence, pairs: BasePairs, points: np.ndarray
) -> Iterator[str]:
    """A line for a Watson-Crick pair, and a dot for any other."""
    for i, j in pairs.pairs:
        if {sequence.letters[i], sequence.letters[j]} in ({"A", "U"}, {"G", "C"}):
            yield _line(points[i], points[j], INK, 2.2)
        else:
            x, y = (points[i] + points[j]) / 2
            yield _tag("circle", cx=x, cy=y, r=2.6, fill=INK)


def _knots(stems: list[list[tuple[int, int]]], points: np.ndarray) -> Iterator[str]:
    """A band behind each side of a crossing stem, and a line between the two."""
    for stem in stems:
        sides = points[np.array(stem).T]
        middles = (sides[:, len(stem) // 2] + sides[:, (len(stem) - 1) // 2]) / 2
        yield _line(middles[0], middles[1], KNOT, 3.0)
        for side in sides:
            yield _path(np.vstack([side, side[-1] + 0.1]), KNOT, 2 * RADIUS + 7)


def _bases(
    sequence: RnaSequence, points: np.ndarray, colours: Sequence[str]
) -> Iterator[str]:
    for letter, (x, y), fill in zip(sequence.letters, points, colours, strict=True):
        red, green, blue = bytes.fromhex(fill[1:7])
        dark = 0.3 * red + 0.6 * green + 0.1 * blue < 120
        yield _tag("circle", cx=x, cy=y, r=RADIUS, fill=fill[:7])
        yield _text((x, y), letter, 13, "white" if dark else INK, bold=True)


def _labels(
    sequence: RnaSequence, points: np.ndarray, taken: np.ndarray, numbers: Sequence[int]
) -> Iterator[str]:
    """Each chain's ends and every tenth number, wherever there is most room."""
    starts = np.flatnonzero([True, *~sequence.linked]).tolist()
    ends = np.flatnonzero([*~sequence.linked, True]).tolist()
    labels = [(k, "5\u2032") for k in starts] + [(k, "3\u2032") for k in ends]
    labels += [(k, str(n)) for k, n in enumerate(numbers) if n % NUMBER_EVERY == 0]
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    around = np.column_stack([np.cos(angles), np.sin(angles)])
    drawn, placed = KDTree(taken), np.full((1, 2), np.inf)
    for k, label in labels:
        places = points[k] + around * (STEP + 2 * len(label))
        distances = drawn.query(places, k=[1, 2, 3])[0].clip(max=3 * STEP)
        to_labels = np.linalg.norm(places[:, None] - placed, axis=2).min(axis=1)
        room = np.minimum(distances[:, 0], to_labels) + 0.2 * distances.mean(axis=1)
        best = room.argmax()
        placed = np.vstack([placed, places[best]])
        if label.endswith("\u2032"):
            yield _text(places[best], label, 14, INK, bold=True)
        elif room[best] > STEP:
            yield _line(points[k], points[k] + around[best] * 0.7 * STEP, FAINT, 1.0)
            yield _text(places[best], label, 11, "#5a606c")


def _line(start: np.ndarray, end: np.ndarray, colour: str, width: float) -> str:
    (x1, y1), (x2, y2) = start, end
    return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width)


def _path(points: np.ndarray, colour: str, width: float) -> str:
    return _tag(
        "polyline",
        points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points),
        fill="none",
        stroke=colour,
        stroke_width=width,
        stroke_linecap="round",
        stroke_linejoin="round",
    )


def _text(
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


def _tag(name: str, **attributes: float | str) -> str:
    settings = ""
    for key, value in attributes.items():
        shown = value if isinstance(value, str) else f"{value:.1f}"
        settings += f' {key.replace("_", "-")}="{shown}"'
    return f"<{name}{settings}/>"
