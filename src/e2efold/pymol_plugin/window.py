"""How a command was given to PyMOL, found out without loading Qt."""

import sys
from typing import Any

from pymol import parser, parsing, plugins


class Repeated(list):
    """The values of a keyword that was typed more than once."""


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


def with_repeats(cmd: Any, options: dict[str, Any]) -> dict[str, Any]:
    """PyMOL keeps only the last of a repeated keyword. The typed line has them all."""
    line = getattr(cmd._parser.layer[cmd._parser.nest], "com2", "").strip()
    if not line.startswith(("e2e", "deb")):
        return options
    typed = [pair for pair in parsing.parse_arg(line, _self=cmd) if pair[0]]
    if dict(typed) != options:  # an earlier line: this call came from Python
        return options
    values = {key: Repeated(v for k, v in typed if k == key) for key in options}
    return {key: found if found[1:] else found[0] for key, found in values.items()}
