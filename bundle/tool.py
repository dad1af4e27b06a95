"""The panel, in one of ChimeraX's tool windows."""

from typing import Any

from chimerax.core.tools import ToolInstance, get_singleton
from chimerax.e2efold.viewer import commands_of

TOOL_NAME = "E2EFold"


class E2EFoldTool(ToolInstance):
    """Tools > Structure Prediction > E2EFold."""

    SESSION_ENDURING = True
    help = "help:user/tools/e2efold.html"

    def __init__(self, session: Any, tool_name: str) -> None:
        from chimerax.ui import MainToolWindow
        from Qt.QtWidgets import QVBoxLayout

        from e2efold.viewer.panel import Panel

        super().__init__(session, tool_name)
        self.tool_window = MainToolWindow(self)
        self.panel = Panel(commands_of(session))
        layout = QVBoxLayout(self.tool_window.ui_area)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.panel)
        self.tool_window.manage(placement=None)  # too tall to dock beside the log

    def delete(self) -> None:
        self.panel.stop_watching()
        super().delete()


def show_tool(session: Any) -> E2EFoldTool | None:
    """Open the tool, or raise it if it is open."""
    return get_singleton(session, E2EFoldTool, TOOL_NAME, display=True)
