"""Click through the panel in PyMOL's real window, and photograph it. See make.sh."""

import os

from pymol import cmd
from pymol.gui import get_qtwindow
from pymol.Qt import QtCore, QtWidgets

import e2efold.pymol_plugin  # noqa: F401

window = get_qtwindow()


def steps():
    """Each `yield` gives the event loop a moment."""
    from e2efold.viewer.panel import Panel

    window.resize(920, 940)
    cmd.load(os.environ["NATIVE"], "native")
    cmd.do("bg_color white; hide everything; show cartoon")
    cmd.do("set cartoon_ladder_mode, 0, native")
    menu = window.menudict["PluginQt"]
    next(item for item in menu.actions() if item.text() == "E2EFold").trigger()
    while not (panel := window.findChild(Panel)):
        yield
    panel.form.source.setCurrentIndex(1)
    panel.fold_button.click()
    assert panel.stop_button.isEnabled(), "the job did not go to the background"
    while "TM-score" not in panel.report.toPlainText():
        yield
    cmd.do("orient; zoom visible, 4, complete=1")
    yield
    yield
    QtWidgets.QApplication.primaryScreen().grabWindow(window.winId()).save(
        os.environ["PICTURE"]
    )
    cmd.quit()
    yield


def advance():
    next(story)
    QtCore.QTimer.singleShot(1000, advance)


story = steps()
QtCore.QTimer.singleShot(1000, advance)
