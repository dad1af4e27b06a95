"""What only ChimeraX has: its grammar, attributes, HTML log and help pages."""

import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from viewer_apps import HAIRPIN, only_chimerax

pytestmark = only_chimerax
ROOT = Path(__file__).parents[2]


def test_attributes_serve_other_commands_and_survive_a_session(app, native, tmp_path):
    (model,) = app.type("e2efold /R alignTo #1/R minimize false")
    assert model.name == "native_R_model"
    app.type("wait 1")
    app.reopen_session(tmp_path)
    assert "Unable" not in app.log()
    residues = app.atoms("#2").unique_residues
    np.testing.assert_allclose(
        [r.plddt for r in residues], app.b_factors("#2"), atol=0.01
    )
    deviations = np.linalg.norm(app.trace("#1") - app.trace("#2"), axis=1)
    np.testing.assert_allclose(
        [r.native_deviation for r in residues], deviations, atol=0.01
    )
    app.type("select ::native_lddt>0")
    assert app.selected() == app.numbers("#2")
    (key,) = app.session.models.list(model_id=(3,))
    labels = [label for _, label in key.rgbas_and_labels if label]
    assert labels == ["0", "50", "70", "90", "100", "pLDDT"]


def test_every_link_runs_and_a_name_stays_text(app, native, tmp_path):
    app.type("""e2efold #1 minimize false name "<img src=x>; close \\x22'" """)
    assert app.html().count("<img") == 1  # the echo of the command, as plain text
    links = list(map(unquote, re.findall('href="cxcmd:(e2efold%20[^"]*)"', app.html())))
    assert len(links) == 10
    for link in links:
        app.type(link.replace("browse", str(tmp_path)))
    assert app.models() == ["#1", "#2"]
    assert len(list(tmp_path.glob("*.dbn"))) == 1


def test_a_chain_name_means_the_native_beside_its_prediction(app, native, native_file):
    for _ in range(2):
        app.type("e2efold /R:108-119 minimize false")
    app.open(native_file)
    with pytest.raises(app.error, match="in several structures"):
        app.type("e2efold /R")
    with pytest.raises(app.error, match="skips residues of chain R"):
        app.type("e2efold #1/R:101-105,110-120")
    with pytest.raises(app.error, match="holds no RNA"):
        app.type("e2efold #9")


def test_a_script_waits_even_with_a_window(app, monkeypatch, tmp_path):
    from chimerax.e2efold.commands import waits

    assert waits(app.session)
    monkeypatch.setattr(app.session.ui, "is_gui", True)
    assert not waits(app.session)
    with app.session.in_script:
        assert waits(app.session)


def test_the_shell_program_runs_in_the_worker(app):
    app.type("e2efold weights list")
    assert "compact packaged" in app.log()
    with pytest.raises(app.error, match="No such command"):
        app.type("e2efold templates nonsense")


def test_a_picture_shows_the_model(app, tmp_path):
    from PIL import Image

    app.type(f"e2efold {HAIRPIN} minimize false; windowsize 300 300")
    app.type("key delete; view; save model.png width 300 height 300")
    pixels = np.asarray(Image.open(tmp_path / "model.png").convert("RGB"))
    assert 0.05 < (pixels.max(axis=-1) > 40).mean() < 0.6


def test_every_command_and_keyword_is_in_the_help(app):
    from chimerax.e2efold.commands import GRAMMAR

    lines = ElementTree.parse(ROOT / "bundle_info.xml").iter("ChimeraXClassifier")
    announced = [line.text.split(" :: ")[1:3] for line in lines]
    assert {name for kind, name in announced if kind == "Command"} == GRAMMAR.keys()
    pages = ROOT / "bundle" / "docs" / "user"
    for name, (_, grammar) in GRAMMAR.items():
        app.type(f"usage {name}")
        program, *verb = name.split()
        page = (pages / "commands" / f"{program}.html").read_text()
        assert all(f'id="{word}"' in page for word in verb)
        for keyword, _ in grammar.get("keyword", ()):
            assert f"<b>{keyword.replace('_', '')}</b>" in page.lower()
    assert (pages / "tools" / "e2efold.html").exists()
