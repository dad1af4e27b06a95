"""The panel's pictures: the secondary structure and the aligned error."""

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np

from e2efold.formats.diagram_layout import STEP
from e2efold.viewer.colours import Scheme
from e2efold.viewer.qt import Qt, QtCore, QtGui, QtSvg, QtWidgets
from e2efold.viewer.report import GREY

PICK_RADIUS = 0.6
"""In steps of the backbone."""
LARGEST_ZOOM = 40.0
LARGEST_ERROR = 30.0
ERROR_COLOURS = np.array([[0, 68, 27], [65, 171, 93], [247, 252, 245]])
"""From no error to `LARGEST_ERROR`: the green of the AlphaFold database."""


class DiagramView(QtWidgets.QWidget):
    """A click picks a base. The wheel zooms, and dragging pans."""

    def __init__(self, on_pick: Callable[[int], None]) -> None:
        super().__init__()
        self._on_pick = on_pick
        self._renderer = QtSvg.QSvgRenderer()
        self._bases = np.zeros((0, 2))
        self._key: Scheme | None = None
        self._picked: int | None = None
        self._zoom, self._pan = 1.0, np.zeros(2)
        self._pressed = self._dragged = np.zeros(2)
        self.setMinimumHeight(160)
        self.setToolTip("Click a base to select it in 3D. Scroll to zoom.")

    def show_diagram(self, svg: str, bases: np.ndarray, key: Scheme | None) -> None:
        """`bases` (L, 2) are in the units of the SVG."""
        self._key = key
        self._renderer.load(QtCore.QByteArray(svg.encode()))
        self._bases, self._picked = bases, None
        self._zoom, self._pan = 1.0, np.zeros(2)
        self.update()

    def base_points(self) -> np.ndarray:
        """Where the bases are in the widget, shape (L, 2)."""
        scale, shift = self._placement()
        return self._bases * scale + shift

    def paintEvent(self, _event: Any) -> None:
        painter = QtGui.QPainter(self)
        painter.fillRect(self.rect(), Qt.GlobalColor.white)
        if len(self._bases):
            scale, shift = self._placement()
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            painter.translate(*shift)
            painter.scale(scale, scale)
            self._renderer.render(painter, self._renderer.viewBoxF())
            if self._picked is not None:
                painter.setPen(QtGui.QPen(QtGui.QColor("#00c000"), 4))
                centre, radius = self._bases[self._picked], PICK_RADIUS * STEP
                painter.drawEllipse(QtCore.QPointF(*centre), radius, radius)
        if self._key:
            painter.resetTransform()
            self._draw_key(painter, self._key)
        painter.end()

    def wheelEvent(self, event: Any) -> None:
        zoom = np.clip(self._zoom * 1.002 ** event.angleDelta().y(), 1, LARGEST_ZOOM)
        fixed = _point(event) - np.array([self.width(), self.height()]) / 2
        self._pan = (fixed + (self._pan - fixed) * zoom / self._zoom) * (zoom > 1)
        self._zoom = float(zoom)
        self.update()

    def mousePressEvent(self, event: Any) -> None:
        self._pressed = self._dragged = _point(event)

    def mouseMoveEvent(self, event: Any) -> None:
        if self._zoom > 1:
            self._pan, self._dragged = (
                self._pan + _point(event) - self._dragged,
                _point(event),
            )
            self.update()

    def mouseReleaseEvent(self, event: Any) -> None:
        if not len(self._bases) or np.linalg.norm(_point(event) - self._pressed) > 4:
            return
        distances = np.linalg.norm(self.base_points() - _point(event), axis=1)
        if distances.min() <= max(3, PICK_RADIUS * STEP * self._placement()[0]):
            self._picked = int(distances.argmin())
            self.update()
            self._on_pick(self._picked)

    def _draw_key(self, painter: Any, key: Scheme) -> None:
        """One row along the bottom."""
        line, width = self.fontMetrics().height(), self.fontMetrics().horizontalAdvance
        top, x = self.height() - line - 2, width(key.label) + line
        painter.fillRect(0, top, self.width(), line + 2, Qt.GlobalColor.white)
        painter.setPen(QtGui.QColor(GREY))
        baseline = top + self.fontMetrics().ascent()
        painter.drawText(6, baseline, key.label)
        for level, colour in key.stops:
            painter.fillRect(x, top + 3, line - 6, line - 6, QtGui.QColor(colour))
            painter.drawText(x + line - 3, baseline, f"{level:g}")
            x += width(f"{level:g}") + 3 * line // 2

    def _placement(self) -> tuple[float, np.ndarray]:
        """The scale and shift from the SVG to the widget."""
        box, key = (
            self._renderer.viewBoxF(),
            self.fontMetrics().height() * bool(self._key),
        )
        size = np.array([self.width(), self.height() - key])
        scale = self._zoom * float(min(*size / (box.width(), box.height()), 1.5))
        centre = np.array([box.center().x(), box.center().y()])
        return scale, size / 2 + self._pan - scale * centre


class ErrorPlot(QtWidgets.QWidget):
    """The expected error at each residue (across) when superposed on another (down)."""

    def __init__(self) -> None:
        super().__init__()
        self._errors = np.zeros((0, 0))
        self._labels: list[str] = []
        self.setMouseTracking(True)

    def show_errors(self, errors: np.ndarray, labels: list[str]) -> None:
        """`errors` (L, L) are in Å, and `labels` name the residues."""
        self._errors, self._labels = errors, labels
        self.update()

    def paintEvent(self, _event: Any) -> None:
        painter = QtGui.QPainter(self)
        painter.fillRect(self.rect(), Qt.GlobalColor.white)
        if self._labels:
            painter.setPen(Qt.GlobalColor.black)
            x, y, side = self._square()
            line = self.fontMetrics().height()
            ramp = np.linspace(LARGEST_ERROR, 0, 64)[:, None]
            for values, box in (
                (self._errors, QtCore.QRect(x, y, side, side)),
                (ramp, QtCore.QRect(x + side + 10, y, 10, side)),
            ):
                painter.drawImage(box, _image(values))
                painter.drawRect(box)
            align = Qt.AlignmentFlag
            key = QtCore.QRect(x + side + 24, y, 4 * line, side)
            axis = QtCore.QRect(x, y + side + 2, side, line)
            for box, where, text in (
                (key, align.AlignTop, f"{LARGEST_ERROR:g} Å"),
                (key, align.AlignBottom, "0 Å"),
                (axis, align.AlignLeft, self._labels[0]),
                (axis, align.AlignHCenter, "residue"),
                (axis, align.AlignRight, self._labels[-1]),
            ):
                painter.drawText(box, where, text)
        painter.end()

    def mouseMoveEvent(self, event: Any) -> None:
        x, y, side = self._square()
        count, text = len(self._labels), ""
        j, i = np.floor((_point(event) - (x, y)) / side * count).astype(int)
        if 0 <= i < count and 0 <= j < count:
            at, on = self._labels[j], self._labels[i]
            text = f"{self._errors[i, j]:.1f} Å at {at} when superposed on {on}"
        self.setToolTip(escape(text))

    def _square(self) -> tuple[int, int, int]:
        line = self.fontMetrics().height()
        key = 24 + 2 * line
        side = max(1, min(self.width() - key - 16, self.height() - line - 16))
        return (self.width() - key - side) // 2, 8, side


def _image(errors: np.ndarray) -> Any:
    levels = np.linspace(0, LARGEST_ERROR, len(ERROR_COLOURS))
    rgb = np.dstack([np.interp(errors, levels, c) for c in ERROR_COLOURS.T])
    rows, columns = errors.shape
    pixels, form = rgb.astype(np.uint8).tobytes(), QtGui.QImage.Format.Format_RGB888
    return QtGui.QImage(pixels, columns, rows, 3 * columns, form).copy()


def _point(event: Any) -> np.ndarray:
    """Qt 6 renamed `pos`."""
    point = event.position() if hasattr(event, "position") else event.pos()
    return np.array([point.x(), point.y()], dtype=float)
