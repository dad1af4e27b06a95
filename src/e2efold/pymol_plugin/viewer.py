"""PyMOL, as `e2efold.viewer.host` describes a viewer."""

import re
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pymol import colorprinting

from e2efold.pymol_plugin.maps import PymolMap
from e2efold.pymol_plugin.objects import PymolStructure
from e2efold.pymol_plugin.window import has_window
from e2efold.viewer.host import Command, Spec
from e2efold.viewer.report import Link, Report

OUR_LINES = re.compile(r"_(unmet|pairs_[a-z]+)$")
PLAIN_TEXT = re.compile(r"[\w.&/:~+-]+( [\w./-]+)*")


class PymolViewer:
    """A `Viewer`, for one instance of PyMOL."""

    python = sys.executable
    selection = Spec("sele")

    def __init__(self, cmd: Any, open_panel: Callable[[], None]) -> None:
        self.cmd, self._open_panel = cmd, open_panel
        self._stages: set[str] = set()

    @property
    def has_window(self) -> bool:
        return has_window()

    def structures(self, any_kind: bool = False) -> list[PymolStructure]:
        names = self.cmd.get_object_list("all" if any_kind else "polymer.nucleic") or ()
        return [PymolStructure.named(self.cmd, name) for name in names]

    def drawn_lines(self) -> list[tuple[str, Spec]]:
        names = self.cmd.get_names_of_type("object:measurement")
        own = [name for name in names if not OUR_LINES.search(name)]
        every = [("All distances", Spec(" ".join(own)))] if own[1:] else []
        return every + [(name, Spec(name)) for name in own]

    def maps(self) -> list[PymolMap]:
        return [PymolMap(self.cmd, n) for n in self.cmd.get_names_of_type("object:map")]

    def open_models(
        self, name: str, texts: Sequence[str], motion: np.ndarray
    ) -> list[PymolStructure]:
        cmd, models = self.cmd, []
        group = self._unused(name)
        for rank, text in enumerate(texts, start=1):
            own = self._unused(f"{group}_{rank}") if texts[1:] else group
            cmd.load_raw(text, "cif", own, zoom=0, multiplex=0)
            cmd.show_as("cartoon", f"model {own}")
            cmd.show("sticks", f"model {own} and organic")
            cmd.show("spheres", f"model {own} and inorganic")
            cmd.set("cartoon_ring_mode", 3, own)
            models.append(PymolStructure.named(cmd, own))
            models[-1].move(motion)
            if texts[1:]:
                cmd.group(group, own)
            if rank > 1:
                cmd.disable(own)
        return models

    def spell(self, command: Command) -> str:
        options = (f"{key}={_word(value)}" for key, value in command.options.items())
        words = [*map(_word, command.arguments), *options]
        return f"{command.name.replace(' ', '_')} {', '.join(words)}".strip()

    def run(self, text: str) -> None:
        self.cmd.do(text)

    def call_soon(self, function: Callable[[], None]) -> None:
        if self.has_window:
            from e2efold.viewer.qt import call_in_gui_thread

            call_in_gui_thread(function)
        else:  # PyMOL's own functions may be called from any thread
            threading.Thread(target=function, daemon=True).start()

    def show_status(self, text: str) -> None:
        """The console is the only place for it, so each stage is named once."""
        if not text:
            self._stages.clear()
        elif text not in self._stages:
            self._stages.add(text)
            print(f" E2EFold, {text}")

    def show_message(self, text: str) -> None:
        print(f" {text}")

    def show_error(self, text: str) -> None:
        colorprinting.error(f" Error: {text}")

    def show_report(self, report: Report, links: Sequence[Link]) -> None:
        shows = [
            c for *_, c in links if isinstance(c, Command) and c.name.endswith("show")
        ]
        if shows:
            views = "|".join(dict.fromkeys(str(show.arguments[0]) for show in shows))
            hint = Command("e2efold show", (Spec(views), shows[0].arguments[1]))
            report = report.extended([("Next", self.spell(hint))])
        print(f" {report.text(links)}")

    def show_panel(self) -> None:
        self._open_panel()

    def plot_aligned_error(self, structure: Any, file: Path) -> bool:
        return False

    def _unused(self, name: str) -> str:
        """Loading under a name in use would add a state to that object."""
        plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:200] or "rna"
        return self.cmd.get_unused_name(self.cmd.get_legal_name(plain), 0)


def unquoted(text: str) -> str:
    """PyMOL leaves the quotes on an argument. Only in `u"..."` are escapes read."""
    if match := re.fullmatch(r'u"(.*)"', text):
        return re.sub(r"\\x([0-9a-f]{2})", lambda m: chr(int(m[1], 16)), match[1])
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if quoted else text


def _word(value: object) -> str:
    """PyMOL's parser heeds brackets and quotes even within quotes, so escape them."""
    text = str(int(value) if isinstance(value, bool) else value)
    if isinstance(value, Spec | tuple) or PLAIN_TEXT.fullmatch(text):
        return text
    special = r"""[][(){}"';,\\\x00-\x1f]"""
    return 'u"{}"'.format(re.sub(special, lambda m: f"\\x{ord(m[0]):02x}", text))
