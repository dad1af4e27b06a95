"""The panel is clicked, under the Qt binding of the installed viewer."""

import re
from html import unescape
from importlib import import_module

import pytest
from made_up import map_of, write_map
from viewer_apps import HAIRPIN, HAS_CHIMERAX, STEM, rmsd


@pytest.fixture
def panel(app):
    from e2efold.viewer.panel import Panel

    panel = Panel(app.commands)
    panel.show()
    yield panel
    panel.stop_watching()
    panel.close()


def click(app, widget, point=None):
    from e2efold.viewer.qt import Qt, QtCore

    binding = "PyQt6" if HAS_CHIMERAX else "PyQt5"
    assert QtCore.__name__ == f"{binding}.QtCore"
    where = (
        widget.rect().center() if point is None else QtCore.QPoint(*map(round, point))
    )
    test = import_module(f"{binding}.QtTest").QTest
    test.mouseClick(widget, Qt.MouseButton.LeftButton, pos=where)
    app.finish()


def choose(menu, text):
    menu.showPopup()
    menu.hidePopup()
    menu.setCurrentIndex(
        next(k for k in range(menu.count()) if text in menu.itemText(k))
    )


def test_fold_an_open_chain_then_click_a_base_and_every_link(app, native, panel):
    choose(panel.form.source, app.part(native, "R"))
    click(app, panel.fold_button)
    _, model = app.models()
    assert rmsd(app.trace(model), app.trace(native)) < 1
    assert "TM-score" in panel.report.toPlainText()

    click(app, panel.diagram, panel.diagram.base_points()[12])
    assert app.selected() == [113]
    picture = panel.diagram.grab().toImage()
    x, y = panel.diagram.base_points()[3].round().astype(int).tolist()
    assert picture.pixelColor(x, y).name() != "#ffffff"

    from e2efold.viewer.qt import QtCore

    links = re.findall(
        'href="(cxcmd:e2efold%20show|cxcmd:e2efold_show)([^"]*)"', panel.report.toHtml()
    )
    assert len(links) == 8
    for link in links:
        panel.report.anchorClicked.emit(QtCore.QUrl(unescape("".join(link))))
        assert not panel.status.text()
    assert app.pair_count(model) >= 10
    assert not panel.errors.grab().toImage().isGrayscale()


def test_pasted_fasta_keeps_its_name_and_pairs(app, panel):
    name = """x";close;'<b>"""
    pasted = f">{name}\n{HAIRPIN[:10]}\n{HAIRPIN[10:].lower()}\n{STEM}\n"
    panel.form.sequence.setPlainText(pasted)
    panel.form.samples.setValue(2)
    click(app, panel.fold_button)
    assert len(app.models()) == 2
    assert f"E2EFold: {name}, 26 nt" in panel.report.toPlainText()
    assert "Given pairs" in panel.report.toPlainText()

    click(app, panel.pairs_button)
    assert STEM in panel.report.toPlainText()
    assert not panel.pictures.isTabEnabled(1)


def test_mistakes_show_in_the_panel(app, native, panel):
    click(app, panel.fold_button)
    assert "Paste a sequence" in panel.status.text()
    panel.form.sequence.setPlainText("GGJCC")
    click(app, panel.fold_button)
    assert "'J' at position 3" in panel.status.text()

    panel.form.sequence.setPlainText("A" * 30)
    choose(panel.form.native, native)
    click(app, panel.fold_button)
    assert "No chain of the native" in panel.status.text()
    app.close(native)
    click(app, panel.fold_button)
    assert "no longer open" in panel.status.text()


def test_progress_shows_and_stop_ends_the_job(app, panel):
    assert not panel.stop_button.isEnabled()
    app.do("e2efold", HAIRPIN, samples=100, wait=False)
    assert panel.bar.isVisible()
    click(app, panel.stop_button)
    assert "Stopped rna" in app.log()
    assert not panel.bar.isVisible()


def test_inspect_then_rebuild_the_selection(app, native, panel):
    click(app, panel.inspect_button)
    assert "Choose an open chain" in panel.status.text()
    choose(panel.form.source, app.part(native, "R"))
    click(app, panel.inspect_button)
    assert "Suite outliers" in panel.report.toPlainText()

    click(app, panel.diagram, panel.diagram.base_points()[12])
    choose(panel.form.source, "The selection")
    app.draw_distance(native, 113, 115)
    panel.form.restraints.refresh()
    panel.form.restraints.setCurrentIndex(1)
    panel.form.within.setText("14,5")
    click(app, panel.rebuild_button)
    assert "1 nt: R:113" in panel.report.toPlainText()
    assert "1 of 1 met" in panel.report.toPlainText()


def test_every_field_reaches_the_command(
    app, native, native_structure, panel, tmp_path
):
    form, got = panel.form, {}
    volume = app.open(write_map(tmp_path / "map.mrc", map_of(native_structure)))
    (tmp_path / "my data.txt").write_text("0.1\n" * 26)
    form.sequence.setPlainText(HAIRPIN)
    form.pairs.setText(STEM)
    form.probing.add_file("my data.txt")
    form.restraints.add_file("my data.txt")
    choose(form.reagent, "DMS")
    choose(form.map, volume)
    choose(form.context, native)
    form.resolution.setText("6")
    form.region.setText("1, 2, -3, 40")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app.commands, "e2efold", lambda _, **options: got.update(options))
        click(app, panel.fold_button)
    assert (got["pairs"], got["resolution"], got["region"]) == (STEM, 6, (1, 2, -3, 40))
    assert got["dms"].endswith("my data.txt")
    assert got["restraints"] == "my data.txt"
    assert len(got["context"][0].points) == app.atom_count(native)
