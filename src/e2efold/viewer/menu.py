"""A menu of things that are open in the viewer."""

from collections.abc import Callable

from e2efold.errors import InputError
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

    def add_file(self, file: str) -> None:
        """Offer a file and choose it or, for no name, go back to the default."""
        self._files = [(file, file)] if file else self._files
        self.refresh()
        self.setCurrentIndex(max(0, self.findText(file)))

    def showPopup(self) -> None:
        self.refresh()
        super().showPopup()

    def _ask_for_file(self) -> None:
        if self.currentText() == BROWSE:
            file, _ = QtWidgets.QFileDialog.getOpenFileName(self)
            self.add_file(file)
