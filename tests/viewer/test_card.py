"""What sessions hold, and the colours: these need no viewer."""

from types import SimpleNamespace

import numpy as np
import pytest

from e2efold.errors import InputError
from e2efold.viewer.card import Card
from e2efold.viewer.colours import NO_VALUE, RAMP, SCHEMES

VERSION_1 = {
    "version": 1,
    "report": {
        "title": "t",
        "rows": [["Model", "compact"]],
        "aligned": [],
        "notes": [],
    },
    "sequence": "GA&C",
    "residues": [["A", 1, ""], ["A", 1, "B"], ["B", -3, ""]],
    "pairs": [[0, 2]],
    "values": {"plddt": [50.0, 70.0, 90.0], "deviation": [1.0, float("nan"), 2.0]},
    "result": {"scores": {}, "files": {".cif": "data_t", ".pae.json": "{}"}},
}
"""As saved sessions have it. Every later release must read this."""


def holding(data):
    return SimpleNamespace(name="model", stored=lambda: data)


def test_the_first_format_is_read():
    card = Card.of(holding(VERSION_1))
    assert card.pairs.dot_bracket() == "(.)"
    assert card.by_residue("deviation") == {("A", 1, ""): 1, ("B", -3, ""): 2}
    assert card.aligned_error_text == "{}"
    assert "compact" in card.report.text()


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="later E2EFold"):
        Card.of(holding({"version": 2}))


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=list(SCHEMES))
def test_every_value_has_a_colour(scheme):
    assert scheme.colours(scheme.levels) == list(RAMP)
    assert NO_VALUE not in scheme.colours(np.linspace(-1, 101, 1021))
    assert scheme.colours([np.nan]) == [NO_VALUE]
