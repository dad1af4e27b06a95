"""The panel's inputs, and the commands that they spell."""

from collections.abc import Callable, Iterator
from typing import Any

from e2efold.errors import InputError
from e2efold.formats.sequences import DEFAULT_NAME, read_record
from e2efold.formats.text import is_file
from e2efold.prediction.options import MOST_SAMPLES
from e2efold.prediction.stated_pairs import StatedPairs
from e2efold.viewer.card import is_prediction
from e2efold.viewer.host import Command, Spec, Viewer, label_of
from e2efold.viewer.qt import QtWidgets

Choice = tuple[str, object]
"""What a menu shows, and the argument that it stands for; None for the default."""
BROWSE = "Choose a file…"


class Menu(QtWidgets.QComboBox):
    """Choices that follow what is open in the viewer."""

    def __init__(
        self, choices: Callable[[], list[Choice]], browse: bool = False
    ) -> None:
        super().__init__()
        self._choices, self._browse = choices, browse
        self._files: list[Choice] = []
        self._values: list[object] = []
        policy = QtWidgets.QComboBox.SizeAdjustPolicy
        self.setSizeAdjustPolicy(policy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(self._ask_for_file)
        self.refresh()

    @property
    def value(self) -> object:
        """The chosen argument. One that has been closed since is an error."""
        label, value = self.currentText(), self._values[self.currentIndex()]
        self.refresh()
        if self.currentText() != label:
            raise InputError(f"{label} is no longer open; choose again.")
        return value

    def refresh(self) -> None:
        """List the choices anew, and keep the current one if it is still there."""
        current, choices = self.currentText(), [*self._choices(), *self._files]
        choices += [(BROWSE, None)] * self._browse
        self._values = [value for _, value in choices]
        self.blockSignals(True)
        self.clear()
        self.addItems([label for label, _ in choices])
        self.setCurrentIndex(max(0, self.findText(current)))
        self.blockSignals(False)
        self.currentIndexChanged.emit(self.currentIndex())

    def showPopup(self) -> None:
        self.refresh()
        super().showPopup()

    def _ask_for_file(self) -> None:
        if self.currentText() == BROWSE:
            file, _ = QtWidgets.QFileDialog.getOpenFileName(self)
            self._files = [(file, file)] if file else self._files
            self.refresh()
            self.setCurrentIndex(max(0, self.findText(file)))


class Form(QtWidgets.QWidget):
    """What to fold, and how."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self.source = Menu(lambda: [("Pasted sequence", None), *self._chains()], True)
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
        self.resolution = QtWidgets.QLineEdit()
        self.resolution.setPlaceholderText("Resolution, Å")
        self.samples = QtWidgets.QSpinBox()
        self.samples.setRange(1, MOST_SAMPLES)

        layout = QtWidgets.QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(4)
        rows = {
            "RNA": [self.source],
            "": [self.sequence],
            "Model": [self.model, QtWidgets.QLabel("Samples"), self.samples],
            "Native": [self.native],
            "Templates": [self.templates],
            "Map": [self.map, self.resolution],
        }
        for row, (label, widgets) in enumerate(rows.items()):
            if label:
                layout.addWidget(QtWidgets.QLabel(label), row, 0)
            for column, widget in enumerate(widgets, start=1):
                span = 4 - column if widget is widgets[-1] else 1
                layout.addWidget(widget, row, column, 1, span)
        layout.setColumnStretch(1, 1)
        self.resolution.setMaximumWidth(8 * self.fontMetrics().height())
        self.source.currentIndexChanged.connect(self._show_what_applies)
        self.map.currentIndexChanged.connect(self._show_what_applies)
        self._show_what_applies()

    def e2efold(self) -> Command:
        """The command that predicts a 3D structure."""
        source, options = self._input(with_pairs=True)
        options |= {
            "model": self.model.value,
            "align_to": self.native.value,
            "templates": self.templates.value,
            "in_map": self.map.value,
            "samples": self.samples.value() if self.samples.value() > 1 else None,
        }
        if options["in_map"]:
            options["resolution"] = self.resolution.text().strip().replace(",", ".")
        return Command("e2efold", (source,), {k: v for k, v in options.items() if v})

    def debfold(self) -> Command:
        """The command that predicts base pairs."""
        source, options = self._input(with_pairs=False)
        return Command("debfold", (source,), options)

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

    def _show_what_applies(self) -> None:
        self.sequence.setVisible(self.source.currentIndex() == 0)
        self.resolution.setEnabled(self.map.currentIndex() > 0)
