import json
import pickle
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, shaken
from motifs import pair_of, with_hoogsteen_partner

from e2efold.errors import InputError
from e2efold.formats.diagram import FOUND, INVENTED, MISSED, OTHER
from e2efold.molecule.nucleotides import BACKBONE, C1, P
from e2efold.molecule.structure import ResidueId
from e2efold.scoring.chemistry import clashscore
from e2efold.scoring.compare import compare
from e2efold.scoring.inspection import inspect


def drawn(svg, colour):
    """The shapes of this outline, outside the legend."""
    shapes = [e for e in ElementTree.fromstring(svg) if e.get("stroke") == colour]
    return [(e.tag.partition("}")[2], e.get("fill")) for e in shapes]


def test_json_counts_from_one_in_the_order_of_the_file():
    triple = with_hoogsteen_partner()
    ids = tuple(ResidueId(r.chain, 200 - r.number) for r in triple.residue_ids)
    result = pickle.loads(pickle.dumps(inspect(replace(triple, residue_ids=ids))))
    content = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert content["dot_bracket"] == DUPLEX[1] + "&."
    assert {"i": 4, "j": 25, "family": "cHW", "canonical": False} in content["pairs"]
    assert {"i": 1, "j": 24, "family": "cWW", "canonical": True} in content["pairs"]
    assert (content["triples"], content["residues"][24]) == ([[4, 21, 25]], "C:199")
    for key in ("suite_outliers", "pucker_outliers", "entanglements"):
        assert content[key] == []
    assert dict(result.fields())["Other pairs"] == "1 (1 cWH): A:A196-C:U199 cHW"


def test_every_problem_is_an_item_with_its_residues():
    rough = shaken(folded(*HAIRPIN), 0.4)
    result = inspect(rough)
    items = {section.label: section.items for section in result.sections()}
    assert result.clashscore == clashscore(rough) > 0
    assert len(items["Clashes"]) == len(result.clashes)
    assert len(result.suite_outliers) > 3
    assert [item.residues for item in items["Suite outliers"]] == [
        (i - 1, i) for i in result.suite_outliers
    ]
    assert result.to_dict()["suite_outliers"][0] == result.suite_outliers[0] + 1


@pytest.mark.parametrize("slots", [[P], [C1], range(len(BACKBONE))])
@pytest.mark.parametrize("length", [1, 2, 30])
def test_a_model_without_bases_is_not_called_unpaired_in_silence(slots, length):
    part = folded(*HAIRPIN).select(np.arange(length))
    atoms = np.full_like(part.coordinates, np.nan)
    atoms[:, slots] = part.coordinates[:, slots]
    result = inspect(replace(part, coordinates=atoms))
    assert "no whole bases" in result.notes[0]
    assert "Canonical pairs" not in dict(result.fields())
    assert result.to_dict()["entanglements"] == []


def test_unset_coordinates_are_refused():
    hairpin = folded(*HAIRPIN)
    with pytest.raises(InputError, match="on top of each other"):
        inspect(replace(hairpin, coordinates=0 * hairpin.coordinates))


def test_a_break_is_noted():
    (note,) = inspect(folded(*HAIRPIN).select(np.r_[:11, 15:30])).notes
    assert "broken after A:11" in note


@pytest.mark.parametrize(
    ("pair", "symbols"),
    [
        (("A", "G", "N1-N1 N6-O6"), [("circle", OTHER)]),
        (("U", "A", "N3-N7 O2-N6"), [("circle", "white"), ("polygon", "white")]),
    ],
)
def test_symbols_are_filled_for_cis_and_drawn_on_request(pair, symbols):
    result = inspect(pair_of(*pair))
    assert drawn(result.diagram(symbols=True), OTHER) == [
        ("polyline", "none"),
        *symbols,
    ]
    assert drawn(result.diagram(), OTHER) == []


def test_the_diagram_of_a_comparison():
    whole = folded(*HAIRPIN)
    model, native = whole.coordinates.copy(), whole.coordinates.copy()
    model[:2] += 30
    native[10] += 30
    model, native = (replace(whole, coordinates=atoms) for atoms in (model, native))
    result = compare(model, native)
    svg = result.diagram("<title>")
    assert [len(drawn(svg, colour)) for colour in (FOUND, MISSED, INVENTED)] == [
        8,
        2,
        1,
    ]
    assert "2 missed" in svg
