"""The panel of both viewers. Every click runs a command, which the viewer logs."""

import json
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np

from e2efold.errors import E2EFoldError
from e2efold.viewer.card import Card, Picture
from e2efold.viewer.colours import SCHEMES
from e2efold.viewer.commands import Commands
from e2efold.viewer.form import Form
from e2efold.viewer.host import Command, OpenStructure
from e2efold.viewer.pictures import DiagramView, ErrorPlot
from e2efold.viewer.qt import Qt, QtCore, QtWidgets
from e2efold.viewer.report import LINK_SCHEME, Link


class Panel(QtWidgets.QWidget):
    """Inputs above, the latest result below. A `host.Watcher`."""

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._commands, self._viewer = commands, commands.viewer
        self._structure: OpenStructure | None = None
        self._picture: Picture | None = None
        self.form = Form(self._viewer)
        self.fold_button = self._button("Fold in 3D", self.form.e2efold)
        self.pairs_button = self._button("Base pairs", self.form.debfold)
        self.inspect_button = self._button("Inspect", self.form.inspect)
        self.rebuild_button = self._button("Rebuild", self.form.rebuild)
        self.stop_button = self._button("Stop", _stop)
        self.bar = QtWidgets.QProgressBar()
        self.bar.setRange(0, 0)
        self.bar.setFixedHeight(6)
        self.bar.setTextVisible(False)
        self.status = QtWidgets.QLabel()
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setWordWrap(True)
        self.report = QtWidgets.QTextBrowser()
        self.report.setOpenLinks(False)
        self.report.setPlaceholderText("Scores appear here.")
        self.report.anchorClicked.connect(self._follow)
        self.diagram, self.errors = DiagramView(self._select), ErrorPlot()
        self.pictures = QtWidgets.QTabWidget()
        self.pictures.addTab(self.diagram, "2D diagram")
        self.pictures.addTab(self.errors, "Aligned error")
        self._lay_out()

        self.show_progress(commands.tracker.progress)
        commands.watchers.append(self)
        commands.display.tell([self])

    def stop_watching(self) -> None:
        """Call this before the widget is destroyed."""
        self._commands.watchers.remove(self)

    def show_progress(self, text: str) -> None:
        self._show_status(text, "")
        self.bar.setVisible(bool(text))
        self.stop_button.setEnabled(bool(text))

    def show_error(self, text: str) -> None:
        self._show_status(text, "color: #e0301e")

    def show_card(
        self, card: Card, structure: OpenStructure | None, links: Sequence[Link]
    ) -> None:
        self._structure = structure
        self.report.setHtml(card.report.html(links, self._viewer.spell))
        self._draw(card.diagram())
        text = card.aligned_error_text
        self.pictures.setTabEnabled(1, text is not None)
        if text is not None:
            labels = [f"{r.chain}:{r.number}{r.insertion}" for r in card.residue_ids]
            self.errors.show_errors(np.array(json.loads(text)["pae"]), labels)

    def show_picture(self, picture: Picture | None) -> None:
        if picture:
            self._draw(picture)
        self.pictures.setCurrentWidget(self.diagram if picture else self.errors)

    def sizeHint(self) -> Any:
        line = self.fontMetrics().height()
        return QtCore.QSize(26 * line, 48 * line)

    def _lay_out(self) -> None:
        buttons = QtWidgets.QHBoxLayout()
        for button in (
            self.fold_button,
            self.pairs_button,
            self.inspect_button,
            self.rebuild_button,
            self.stop_button,
        ):
            buttons.addWidget(button)
        results = QtWidgets.QSplitter(Qt.Orientation.Vertical)
        results.addWidget(self.report)
        results.addWidget(self.pictures)
        results.setSizes([380, 620])
        layout = QtWidgets.QVBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.addWidget(self.form)
        layout.addLayout(buttons)
        layout.addWidget(self.bar)
        layout.addWidget(self.status)
        layout.addWidget(results, stretch=1)

    def _button(self, text: str, command: Callable[[], Command]) -> Any:
        button = QtWidgets.QPushButton(text)
        button.setToolTip(command.__doc__)
        button.clicked.connect(lambda: self._run(lambda: self._viewer.spell(command())))
        return button

    def _follow(self, url: Any) -> None:
        link = bytes(url.toEncoded()).decode()
        self._run(lambda: unquote(link.removeprefix(LINK_SCHEME)))

    def _select(self, base: int) -> None:
        assert self._picture
        structure, residue = self._structure, self._picture.residues[base]
        if structure and structure.is_open:
            self._run(lambda: structure.select_commands([[residue]], centre=False)[0])

    def _draw(self, picture: Picture) -> None:
        self._picture, key = picture, SCHEMES.get(picture.key or "")
        self.diagram.show_diagram(picture.svg, np.array(picture.points), key)

    def _run(self, spell: Callable[[], str]) -> None:
        self.show_progress(self._commands.tracker.progress)  # in place of an old error
        try:
            self._viewer.run(spell())
        except E2EFoldError as error:
            self.show_error(str(error))

    def _show_status(self, text: str, style: str) -> None:
        self.status.setText(text)
        self.status.setStyleSheet(style)
        self.status.setVisible(bool(text))


def _stop() -> Command:
    """End the running job and the queued ones."""
    return Command("e2efold stop")
