"""RNA structure prediction: E2Efold-3D and DEBFold.

The names below are imported on first use, so `import e2efold` costs nothing.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from e2efold.errors import ChemistryError, E2EFoldError, InputError

if TYPE_CHECKING:
    from e2efold.api import compare, debfold, fit, inspect, predict, rebuild, refine
    from e2efold.prediction.inspecting import Inspected
    from e2efold.prediction.rebuilding.result import Rebuilt
    from e2efold.prediction.result import Prediction, Sample
    from e2efold.prediction.revision import Revision
    from e2efold.scoring.compare import Comparison
    from e2efold.secondary.fold import SecondaryStructure

    __version__: str

__all__ = [
    "ChemistryError",
    "Comparison",
    "E2EFoldError",
    "InputError",
    "Inspected",
    "Prediction",
    "Rebuilt",
    "Revision",
    "Sample",
    "SecondaryStructure",
    "compare",
    "debfold",
    "fit",
    "inspect",
    "predict",
    "rebuild",
    "refine",
]

_HOMES = {
    "Comparison": "e2efold.scoring.compare",
    "Inspected": "e2efold.prediction.inspecting",
    "Rebuilt": "e2efold.prediction.rebuilding.result",
    "Prediction": "e2efold.prediction.result",
    "Revision": "e2efold.prediction.revision",
    "Sample": "e2efold.prediction.result",
    "SecondaryStructure": "e2efold.secondary.fold",
    "compare": "e2efold.api",
    "debfold": "e2efold.api",
    "fit": "e2efold.api",
    "inspect": "e2efold.api",
    "predict": "e2efold.api",
    "rebuild": "e2efold.api",
    "refine": "e2efold.api",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        value = import_module("importlib.metadata").version("ChimeraX-E2EFold")
    elif name in _HOMES:
        value = getattr(import_module(_HOMES[name]), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


class _Package(ModuleType):
    """Importing the subpackage `refine` must not hide the function of that name."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
