"""The panel's inputs, and the commands that they spell."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from e2efold.errors import InputError
from e2efold.formats.sequences import DEFAULT_NAME, read_record
from e2efold.formats.text import is_file
from e2efold.prediction.option import parse_sphere
from e2efold.prediction.options import MOST_SAMPLES
from e2efold.prediction.stated_pairs import StatedPairs
from e2efold.prediction.viewer_keywords import DRAWN_REACH
from e2efold.viewer.card import is_prediction
from e2efold.viewer.host import Command, Spec, Viewer, label_of
from e2efold.viewer.menu import Choice, Menu
from e2efold.viewer.qt import QtWidgets


class Form(QtWidgets.QWidget):
    """What to fold, and how."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self.source = Menu(
            lambda: [("Pasted sequence", None), *self._chains(), self._selection()],
            True,
        )
        self.sequence = QtWidgets.QPlainTextEdit()
        self.sequence.setPlaceholderText("A sequence or FASTA record, & between chains")
        self.sequence.setFixedHeight(4 * self.fontMetrics().height())
        self.model = Menu(lambda: [("compact", None), ("rhofold", "rhofold")], True)
        self.native = Menu(
            lambda: [("Best match", None), ("None", "none"), *self._chains()]
        )
        self.templates = Menu(
            lambda: [("Installed library", None), ("None", "none"), *self._chains()],
            True,
        )
        self.map = Menu(lambda: [("None", None), *self._maps()])
        self.resolution = _line("Resolution, Å")
        self.new_sequence = _line("For Rebuild: the sequence that it is to have")
        self.pairs = _line("Dot-bracket, or a file's path")
        self.probing = Menu(lambda: [("None", None)], True)
        self.reagent = Menu(lambda: [("SHAPE", "shape"), ("DMS", "dms")])
        self.restraints = Menu(lambda: [("None", None), *viewer.drawn_lines()], True)
        self.within = _line(f"Within {DRAWN_REACH:g} Å")
        self.region = _line("X,Y,Z,RADIUS, or atoms")
        self.context = Menu(lambda: [("None", None), *self._models()], True)
        self.samples = QtWidgets.QSpinBox()
        self.samples.setRange(1, MOST_SAMPLES)

        layout = QtWidgets.QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(4)
        rows = {
            "RNA": [self.source],
            "": [self.sequence],
            "Sequence": [self.new_sequence],
            "Pairs": [self.pairs],
            "Probing": [self.probing, self.reagent],
            "Restraints": [self.restraints, self.within],
            "Model": [self.model, QtWidgets.QLabel("Samples"), self.samples],
            "Native": [self.native],
            "Templates": [self.templates],
            "Map": [self.map, self.resolution],
            "Region": [self.region],
            "Context": [self.context],
        }
        self._labels = {}
        for row, (label, widgets) in enumerate(rows.items()):
            if label:
                self._labels[widgets[0]] = QtWidgets.QLabel(label)
                layout.addWidget(self._labels[widgets[0]], row, 0)
            for column, widget in enumerate(widgets, start=1):
                span = 4 - column if widget is widgets[-1] else 1
                layout.addWidget(widget, row, column, 1, span)
        layout.setColumnStretch(1, 1)
        for short in (self.resolution, self.within, self.reagent):
            short.setMaximumWidth(8 * self.fontMetrics().height())
        for menu in (self.source, self.map, self.restraints):
            menu.currentIndexChanged.connect(self._show_what_applies)
        self._show_what_applies()

    def e2efold(self) -> Command:
        """Predict a 3D structure."""
        source, options = self._input(with_pairs=True)
        options |= self._building() | self._probing()
        options |= {"model": self.model.value, "align_to": self.native.value}
        if self.map.value:
            options["context"] = self.context.value
        return _command("e2efold", source, options)

    def debfold(self) -> Command:
        """Predict base pairs only. Any that are given are constraints."""
        source, options = self._input(with_pairs=False)
        options |= self._probing() | {"constraints": self._pairs()}
        return _command("debfold", source, options)

    def inspect(self) -> Command:
        """List an open RNA's pairs and faults, and its fit to the map."""
        return _command("e2efold inspect", self._open_rna(), self._in_map())

    def rebuild(self) -> Command:
        """Build the selection, a new sequence or what is missing, in a copy."""
        sequence = self.new_sequence.text().strip()
        options = {
            "sequence": sequence if is_file(sequence) else "".join(sequence.split())
        }
        return _command("e2efold rebuild", self._open_rna(), options | self._building())

    def _open_rna(self) -> Spec:
        if not isinstance(chosen := self.source.value, Spec):
            raise InputError("Choose an open chain, or the selection, as the RNA.")
        return chosen

    def _building(self) -> dict[str, Any]:
        """What predicting and rebuilding both take."""
        options = {
            "restraints": self.restraints.value,
            "templates": self.templates.value,
            "samples": self.samples.value() if self.samples.value() > 1 else None,
        }
        if isinstance(options["restraints"], Spec):
            options["within"] = _number(self.within)
        if pairs := self._pairs():
            options["pairs"] = pairs
        return options | self._in_map()

    def _pairs(self) -> str:
        return self.pairs.text().strip()

    def _probing(self) -> dict[str, Any]:
        return {str(self.reagent.value): self.probing.value}

    def _in_map(self) -> dict[str, Any]:
        if not (chosen := self.map.value):
            return {}
        region: object = self.region.text().strip()
        with suppress(InputError):
            region = parse_sphere(str(region))
        if isinstance(region, str) and re.search(r"[;\"]", region):
            raise InputError("The region is four numbers, X,Y,Z,RADIUS, or some atoms.")
        return {
            "in_map": chosen,
            "resolution": _number(self.resolution),
            "region": Spec(region) if isinstance(region, str) else region,
        }

    def _input(self, with_pairs: bool) -> tuple[object, dict[str, Any]]:
        """Pasted text becomes one line: a clean sequence, with its name and pairs."""
        if chosen := self.source.value:
            return chosen, {}
        text = self.sequence.toPlainText().strip()
        if not text:
            raise InputError("Paste a sequence, or choose an open chain.")
        if is_file(text):
            return text, {}
        record, options = read_record(text, with_pairs=with_pairs), {}
        for note in record.notes:
            self._viewer.show_message(f"E2EFold: {note}")
        if record.name != DEFAULT_NAME:
            options["name"] = record.name
        if stated := StatedPairs.read(None, record):
            options["pairs"] = Spec(record.sequence.split(stated.marks))
        return str(record.sequence), options

    def _chains(self) -> Iterator[Choice]:
        for structure in sorted(self._viewer.structures(), key=is_prediction):
            chains = structure.nucleic_chains()
            for part in [[chain] for chain in chains] + [chains] * (
                1 < len(chains) < 5
            ):
                spec = structure.spec(part)
                yield label_of(spec, structure.name), spec

    def _maps(self) -> list[Choice]:
        return [(label_of(m.spec(), m.name), m.spec()) for m in self._viewer.maps()]

    def _models(self) -> list[Choice]:
        whole = ((s.spec(), s.name) for s in self._viewer.structures(any_kind=True))
        return [*((label_of(*one), one[0]) for one in whole), self._selection()]

    def _selection(self) -> Choice:
        return "The selection", self._viewer.selection

    def _show_what_applies(self) -> None:
        pasted, in_map = self.source.currentIndex() == 0, self.map.currentIndex() > 0
        self.sequence.setVisible(pasted)
        self.resolution.setEnabled(in_map)
        self.within.setEnabled(self.restraints.currentIndex() > 0)
        for widget, applies in (
            (self.new_sequence, not pasted),
            (self.region, in_map),
            (self.context, in_map),
        ):
            widget.setVisible(applies)
            self._labels[widget].setVisible(applies)


def _line(hint: str) -> Any:
    line = QtWidgets.QLineEdit()
    line.setPlaceholderText(hint)
    return line


def _number(line: Any) -> str:
    return line.text().strip().replace(",", ".")


def _command(name: str, source: object, options: dict[str, Any]) -> Command:
    return Command(name, (source,), {k: v for k, v in options.items() if v})
