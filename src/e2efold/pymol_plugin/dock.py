"""The panel, docked in PyMOL's window."""

from typing import Any

from pymol.gui import get_qtwindow
from pymol.Qt import QtCore, QtWidgets

from e2efold.viewer.commands import Commands
from e2efold.viewer.panel import Panel


def make_dock(commands: Commands) -> Any:
    """A dock at the left, opposite PyMOL's own list of objects."""
    window = get_qtwindow()
    dock = QtWidgets.QDockWidget("E2EFold", window)
    dock.setWidget(Panel(commands))
    window.addDockWidget(QtCore.Qt.DockWidgetArea.LeftDockWidgetArea, dock)
    return dock
