"""A secondary structure as SVG."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from e2efold.formats import svg
from e2efold.formats.diagram_layout import RADIUS, STEP, base_positions
from e2efold.formats.diagram_links import Link, draw_links, family_key, link_line
from e2efold.formats.svg import FAINT, INK
from e2efold.molecule.interactions import Pair
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

__all__ = ["RADIUS", "base_positions", "draw_comparison", "draw_diagram"]

BANDS = (
    (0.9, "#0053d6", "> 0.9"),
    (0.7, "#65cbf3", "0.7\u20130.9"),
    (0.5, "#ffdb13", "0.5\u20130.7"),
    (-1.0, "#ff7d45", "< 0.5"),
)
"""The colours of pLDDT, which readers of predicted structures know."""
KNOT, BLANK, UNSCORED, OTHER = "#e59ad0", "#e8eaee", "#ffffff", "#0072b2"
FOUND, MISSED, INVENTED = INK, "#d55e00", "#0091e6"
"""Told apart by the colour-blind too. Missed pairs are also dashed."""
MARGIN = 2.2 * STEP
"""Room for the labels."""
CAPTION_WIDTH = 470.0
"""What the legend needs. Title and legend grow with drawings much wider than this."""
KEY_HEIGHT = 56
NUMBER_EVERY = 10


def draw_diagram(
    sequence: RnaSequence,
    pairs: BasePairs,
    probabilities: np.ndarray | None = None,
    *,
    title: str = "",
    colours: Sequence[str] | None = None,
    numbers: Sequence[int] | None = None,
    others: Sequence[Pair] = (),
) -> str:
    """Draw the bases at `base_positions`, with pseudoknots as linked pink bands.

    A base is coloured by the probability that it is as drawn, unless `colours` gives
    one `#rrggbb` a residue. `numbers` replaces counting from 1. `others` are further
    pairs, drawn with the symbols of Leontis and Westhof.
    """
    points = base_positions(sequence, pairs)
    nested, *knots = pairs.layers() or [pairs]
    keyed = colours is None and probabilities is not None
    legend = [list(_legend(bool(knots)))] if keyed else []
    if others:
        legend.append(family_key(OTHER))
    if colours is None:
        colours = _confidence_colours(pairs, probabilities)
    rungs = points[nested.indices].mean(axis=1)
    lines, symbols, taken = draw_links(
        [Link(pair, OTHER) for pair in others], points, np.vstack([points, rungs])
    )
    shapes = [
        *_knots([stem for layer in knots for stem in layer.stems()], points),
        *_backbone(sequence, points),
        *_rungs(sequence, nested, points),
        *lines,
        *_labels(sequence, points, taken, numbers),
        *_bases(sequence, points, colours),
        *symbols,
    ]
    return _page(shapes, points.max(axis=0), title, legend)


def draw_comparison(
    sequence: RnaSequence,
    model: Sequence[Pair],
    native: Sequence[Pair],
    *,
    scored: np.ndarray,
    title: str = "",
    numbers: Sequence[int] | None = None,
) -> str:
    """The pairs that a model has, misses and invents, on the native's helices.

    Residues that are not among the indices `scored` are white.
    """
    helices = (pair[:2] for pair in native if pair.canonical)
    points = base_positions(sequence, BasePairs.from_pairs(len(sequence), helices))
    groups = [
        ("in both", set(model) & set(native), FOUND, False),
        ("missed", set(native) - set(model), MISSED, True),
        ("invented", set(model) - set(native), INVENTED, False),
    ]
    links, key = (
        [],
        [svg.text((0, 6), "Base pairs of the model and the native", 13, INK)],
    )
    for x, (label, pairs, colour, dashed) in zip((-190, -60, 70), groups, strict=True):
        links += [Link(pair, colour, dashed) for pair in sorted(pairs)]
        key.append(link_line(np.array([(x, 32), (x + 26, 32)]), colour, 2.2, dashed))
        key.append(
            svg.text((x + 32, 32), f"{len(pairs)} {label}", 12, INK, anchor="start")
        )
    legend = [key]
    if not all(link.pair.canonical for link in links):
        legend.append(family_key(INK))
    lines, symbols, taken = draw_links(links, points, points)
    fills = np.where(np.isin(np.arange(len(sequence)), scored), BLANK, UNSCORED)
    shapes = [
        *_backbone(sequence, points),
        *lines,
        *_labels(sequence, points, taken, numbers),
        *_bases(sequence, points, fills.tolist()),
        *symbols,
    ]
    return _page(shapes, points.max(axis=0), title, legend)


def _backbone(sequence: RnaSequence, points: np.ndarray) -> Iterator[str]:
    for chain in np.split(points, np.flatnonzero(~sequence.linked) + 1):
        yield svg.path(chain, FAINT, 1.6)


def _confidence_colours(
    pairs: BasePairs, probabilities: np.ndarray | None
) -> list[str]:
    if probabilities is None:
        return [BLANK] * pairs.length
    confidence = 1 - probabilities.sum(axis=1)
    i, j = pairs.indices.T
    confidence[i] = confidence[j] = probabilities[i, j]
    return [next(fill for low, fill, _ in BANDS if c > low) for c in confidence]


def _page(
    shapes: list[str], extent: np.ndarray, title: str, legend: Sequence[Iterable[str]]
) -> str:
    title = "".join(filter(str.isprintable, title))[:80]
    width = max(extent[0] + 2 * MARGIN, CAPTION_WIDTH * bool(legend), 12.0 * len(title))
    zoom = max(1.0, width / (2 * CAPTION_WIDTH))
    above, below = 36 * zoom * bool(title), KEY_HEIGHT * zoom * len(legend)
    left, top = (extent[0] - width) / 2, -MARGIN - above
    height = extent[1] + 2 * MARGIN + above + below
    captions = [
        (top + 28 * zoom, [svg.text((0, 0), title, 20, INK, bold=True)] * bool(title)),
        *(
            (top + height - below + KEY_HEIGHT * zoom * row, list(key))
            for row, key in enumerate(legend)
        ),
    ]
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f'width="{width / zoom:.0f}" height="{height / zoom:.0f}" '
        f'viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}" '
        'font-family="Helvetica, Arial, sans-serif" text-anchor="middle">',
        svg.tag("rect", x=left, y=top, width=width, height=height, fill="white"),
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
    yield svg.text((0, 6), heading, 13, INK)
    keys = [band[1:] for band in BANDS] + [(KNOT, "pseudoknot")] * knotted
    for k, (fill, label) in enumerate(keys):
        x = 82.0 * (k - len(keys) / 2) + 4
        yield svg.tag("circle", cx=x, cy=32.0, r=7.0, fill=fill)
        yield svg.text((x + 11, 32), label, 12, INK, anchor="start")


def _rungs(
    sequence: RnaSequence, pairs: BasePairs, points: np.ndarray
) -> Iterator[str]:
    """A line for a Watson-Crick pair, and a dot for any other."""
    for i, j in pairs.pairs:
        if {sequence.letters[i], sequence.letters[j]} in ({"A", "U"}, {"G", "C"}):
            yield svg.line(points[i], points[j], INK, 2.2)
        else:
            x, y = (points[i] + points[j]) / 2
            yield svg.tag("circle", cx=x, cy=y, r=2.6, fill=INK)


def _knots(stems: list[list[tuple[int, int]]], points: np.ndarray) -> Iterator[str]:
    """A band behind each side of a crossing stem, and a line between the two."""
    for stem in stems:
        sides = points[np.array(stem).T]
        middles = (sides[:, len(stem) // 2] + sides[:, (len(stem) - 1) // 2]) / 2
        yield svg.line(middles[0], middles[1], KNOT, 3.0)
        for side in sides:
            yield svg.path(np.vstack([side, side[-1] + 0.1]), KNOT, 2 * RADIUS + 7)


def _bases(
    sequence: RnaSequence, points: np.ndarray, colours: Sequence[str]
) -> Iterator[str]:
    for letter, (x, y), fill in zip(sequence.letters, points, colours, strict=True):
        red, green, blue = bytes.fromhex(fill[1:7])
        dark = 0.3 * red + 0.6 * green + 0.1 * blue < 120
        yield svg.tag("circle", cx=x, cy=y, r=RADIUS, fill=fill[:7])
        yield svg.text((x, y), letter, 13, "white" if dark else INK, bold=True)


def _labels(
    sequence: RnaSequence,
    points: np.ndarray,
    taken: np.ndarray,
    numbers: Sequence[int] | None,
) -> Iterator[str]:
    """Each chain's ends and every tenth number, wherever there is most room."""
    numbers = range(1, len(sequence) + 1) if numbers is None else numbers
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
            yield svg.text(places[best], label, 14, INK, bold=True)
        elif room[best] > STEP:
            yield svg.line(points[k], points[k] + around[best] * 0.7 * STEP, FAINT, 1.0)
            yield svg.text(places[best], label, 11, "#5a606c")
