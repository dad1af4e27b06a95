"""The panel, docked in PyMOL's window."""

from typing import Any

from pymol.Qt import QtCore, QtWidgets

from e2efold.pymol_plugin.window import main_window
from e2efold.viewer.commands import Commands
from e2efold.viewer.panel import Panel


def make_dock(commands: Commands) -> Any:
    """A full-height dock at the left, opposite PyMOL's own list of objects."""
    window = main_window()
    dock = QtWidgets.QDockWidget("E2EFold", window)
    dock.setWidget(Panel(commands))
    left = QtCore.Qt.DockWidgetArea.LeftDockWidgetArea
    window.setCorner(QtCore.Qt.Corner.TopLeftCorner, left)
    window.addDockWidget(left, dock)
    if not window.isMaximized():  # make room, rather than take it from the 3D view
        room = window.screen().availableSize().width()
        wanted = min(window.width() + dock.sizeHint().width(), room)
        window.resize(max(wanted, window.width()), window.height())
    return dock
