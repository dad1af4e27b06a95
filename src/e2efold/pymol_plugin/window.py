"""Whether someone is at PyMOL's window, found out without loading Qt."""

import sys
from typing import Any

from pymol import parser, plugins


def main_window() -> Any:
    """The Qt window, or None."""
    return getattr(sys.modules.get("pmg_qt.pymol_qt_gui"), "window", None)


def has_window() -> bool:
    """`pymol -k` has a window, though it does not tell the plugins."""
    return bool(plugins.HAVE_QT or main_window())


def in_script(cmd: Any) -> bool:
    """Whether the running command was read from a file, as by `@fold.pml`."""
    layers = (cmd._parser.layer[depth] for depth in range(cmd._parser.nest + 1))
    return any(layer.sc_path != parser.SCRIPT_TOPLEVEL for layer in layers)
