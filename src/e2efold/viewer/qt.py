"""The Qt binding that the viewer has loaded: PyQt6 in ChimeraX, any in PyMOL."""

import sys
import traceback
from collections.abc import Callable
from functools import cache
from importlib import import_module
from queue import SimpleQueue
from typing import Any

BINDINGS = ("PyQt6", "PyQt5", "PySide6", "PySide2")
_binding = next(name for name in BINDINGS if f"{name}.QtWidgets" in sys.modules)

QtCore: Any = import_module(f"{_binding}.QtCore")
QtGui: Any = import_module(f"{_binding}.QtGui")
QtSvg: Any = import_module(f"{_binding}.QtSvg")
QtWidgets: Any = import_module(f"{_binding}.QtWidgets")
Qt: Any = QtCore.Qt


def call_in_gui_thread(function: Callable[[], None]) -> None:
    """From any thread, queue a call for the event loop."""
    _calls.put(function)
    event = QtCore.QEvent(QtCore.QEvent.Type.User)
    QtCore.QCoreApplication.postEvent(_receiver(), event)


class _Receiver(QtCore.QObject):
    def customEvent(self, _event: Any) -> None:
        try:
            _calls.get()()
        except Exception:  # PyQt would abort the viewer
            traceback.print_exc()


_calls: SimpleQueue[Callable[[], None]] = SimpleQueue()


@cache
def _receiver() -> _Receiver:
    receiver = _Receiver()
    receiver.moveToThread(QtCore.QCoreApplication.instance().thread())
    return receiver
