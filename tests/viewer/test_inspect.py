"""Structures that the viewer opened itself: any RNA, and results saved elsewhere."""

from pathlib import Path

import numpy as np
import pytest
from made_up import HAIRPIN as LETTERS_AND_PAIRS
from made_up import folded, map_of, shaken, write_map
from viewer_apps import HAIRPIN, STEM

import e2efold
from e2efold.formats.structures import write_structure
from e2efold.viewer.colours import SCHEMES


class Recorder:
    """A `Watcher` that keeps the links which a panel would show."""

    links = ()

    def show_card(self, _card, _structure, links):
        self.links = links

    def show_progress(self, _text):
        pass


def test_each_problem_is_a_link_that_selects_and_centres_it(app, tmp_path, monkeypatch):
    write_structure(shaken(folded(*LETTERS_AND_PAIRS), 0.4), tmp_path / "rough.cif")
    model, recorder = app.open(tmp_path / "rough.cif"), Recorder()
    monkeypatch.setattr(app.commands.display, "watchers", [recorder])
    assert app.do("e2efold inspect", model, save="rough.json") == []
    assert (tmp_path / "rough.json").exists()

    expected = {s.label: s for s in e2efold.inspect(tmp_path / "rough.cif").sections()}
    for label in ("Suite outliers", "Clashes"):
        (item, *_) = expected[label].items
        assert f"{label} {expected[label].summary}: {item.text}" in app.log()
        link = next(link for link in recorder.links if link.group == label)
        app.type(link.command)
        assert app.selected() == sorted({i + 1 for i in item.residues})
        middle = app.trace(model)[list(item.residues)].mean(axis=0)
        assert np.linalg.norm(app.centre() - middle) < 5


def test_the_fit_to_a_moved_map(app, native, native_structure, tmp_path):
    volume = app.open(write_map(tmp_path / "map.mrc", map_of(native_structure)))
    app.drag(native, volume)
    before = app.trace(native)
    app.do("e2efold inspect", native, in_map=volume, resolution=6)
    assert app.reported("Map correlation") > 0.9
    assert STEM in app.log()
    np.testing.assert_array_equal(app.trace(native), before)
    app.do("e2efold show", "correlation", native)
    red, _, blue = app.colours(native).mean(axis=0)
    assert blue > 2 * red


def test_pairs_and_diagrams_of_any_rna(app, native, native_file, tmp_path):
    app.do("e2efold show", "pairs", native)
    assert app.pair_count(native) == 11
    with pytest.raises(app.error, match="Compare the model"):
        app.do("e2efold show", "differences", native)
    app.do("e2efold compare", model := app.open(native_file), to=native)
    app.reopen_session(tmp_path)
    for view in ("diagram", "symbols", "differences"):
        app.do("e2efold show", view, model, save=f"{view}.svg")
        assert "<svg" in (tmp_path / f"{view}.svg").read_text("utf-8")
    assert "0 missed" in (tmp_path / "differences.svg").read_text("utf-8")


@pytest.mark.parametrize("name", ["saved.cif", "saved.pdb"])
def test_a_saved_result_gets_its_report_colours_and_errors(app, tmp_path, name):
    prediction = e2efold.predict(HAIRPIN[7:19], samples=2, minimize=False)
    prediction.save(tmp_path / name)
    for file, sample in zip(
        (name, name.replace(".", ".sample2.")), prediction.samples, strict=True
    ):
        model = app.open(tmp_path / file)
        app.do("e2efold show", "report", model)
        assert app.reported("Mean pLDDT") == pytest.approx(sample.mean_plddt, abs=0.06)
        colours = [
            list(bytes.fromhex(c[1:])) for c in SCHEMES["plddt"].colours(sample.plddt)
        ]
        np.testing.assert_allclose(app.colours(model), colours, atol=2)
        app.do("e2efold show", "pae", model)
        assert ".pae.json" in app.log()

    with (tmp_path / name).open("a") as stream:
        stream.write("#\n")
    with pytest.raises(app.error, match="edited"):
        app.do("e2efold show", "plddt", app.open(tmp_path / name))


def test_results_of_the_first_release_get_their_reports(app):
    stored = Path(__file__).parents[1] / "stored/version1/results"
    models = sorted(stored.rglob("*.cif"))
    assert models
    for count, file in enumerate(models, start=1):
        app.do("e2efold show", "report", app.open(file))
        assert app.log().count("Mean pLDDT") == count
