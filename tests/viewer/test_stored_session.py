"""A session that the first release saved opens whole. See stored/write.py."""

import json
from pathlib import Path

import numpy as np
from viewer_apps import PyMol

from e2efold.formats.structures import read_structure
from e2efold.viewer.host import Spec

STORED = Path(__file__).parents[1] / "stored" / "version1"


def test_a_session_of_the_first_release(app, tmp_path):
    if isinstance(app, PyMol):
        path = STORED / "session.pse"
        app.cmd.load(str(path))
    else:
        path = STORED / "session.cxs"
        app.type(f'open "{path}"')
    then = json.loads(Path(f"{path}.json").read_text())
    model = Spec(then["model"])
    assert "Unable" not in app.log()
    assert len(app.models()) == 2
    np.testing.assert_allclose(app.trace(model), then["trace"], atol=2e-3)
    np.testing.assert_allclose(app.colours(model), then["colours"], atol=1)
    assert app.pair_count(model) == then["pairs"] == 4

    for view in ("deviation", "lddt", "plddt", "pairs", "report"):
        app.do("e2efold show", view, model)
    assert app.reported("RMSD") == 1.17
    assert app.pair_count(model) == 4
    app.do("e2efold save", "out", model)
    (saved,) = tmp_path.glob("out/*.cif")
    assert read_structure(saved).sequence.letters == "GGACUUCGGUCC"
    (errors,) = tmp_path.glob("out/*.pae.json")
    assert np.shape(json.loads(errors.read_text())["pae"]) == (12, 12)
