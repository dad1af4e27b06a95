from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from e2efold.formats.diagram import BANDS, KNOT, RADIUS, base_positions, draw_diagram
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

LEAF = "(((((((..((((........)))).(((((.......))))).....(((((.......))))))))))))...."


def rna(marks):
    letters = marks.translate(str.maketrans("([)].", "GGCCA"))
    return RnaSequence.from_string(letters), BasePairs.from_dot_bracket(marks)


def elements(svg, name):
    return ElementTree.fromstring(svg).findall(f".//{{*}}{name}")


@pytest.mark.parametrize(
    "marks",
    [".", "." * 30, "()", "((&))", ".&.", "((..[[..))..]]", LEAF, f"(({LEAF * 5}))"],
)
def test_every_base_is_drawn_in_view_and_apart(marks):
    sequence, pairs = rna(marks)
    points = base_positions(sequence, pairs)
    svg = draw_diagram(sequence, pairs, pairs.matrix, title="An RNA")
    assert (pdist(points) > 1.7 * RADIUS).all()
    left, top, width, height = map(
        float, ElementTree.fromstring(svg).get("viewBox").split()
    )
    assert (points - RADIUS > [left, top]).all()
    assert (points + RADIUS < [left + width, top + height]).all()
    bases = [c for c in elements(svg, "circle") if c.get("r") == f"{RADIUS:.1f}"]
    centres = [[float(base.get(axis)) for axis in ("cx", "cy")] for base in bases]
    np.testing.assert_allclose(centres, points, atol=0.06)


def test_colour_shows_confidence_unless_colours_are_given():
    sequence, pairs = rna("((...))")
    probabilities = 0.6 * pairs.matrix
    circles = elements(draw_diagram(sequence, pairs, probabilities), "circle")
    sure, _, middling, _ = (band[1] for band in BANDS)
    assert [c.get("fill") for c in circles[1:3]] == [middling, sure]
    own = draw_diagram(sequence, pairs, probabilities, colours=["#123456"] * 7)
    assert {c.get("fill") for c in elements(own, "circle")} == {"#123456"}


def test_pseudoknots_and_chain_ends_are_marked():
    svg = draw_diagram(*rna("((..[[..))&..]]"))
    assert [line.get("stroke") for line in elements(svg, "line")].count(KNOT) == 1
    assert [text.text for text in elements(svg, "text")].count("5\u2032") == 2


def test_a_title_stays_text():
    title = '<script>alert("&")</script>'
    svg = draw_diagram(*rna("(...)"), title=title + "\x00")
    assert title in [text.text for text in elements(svg, "text")]
    assert not elements(svg, "script")
