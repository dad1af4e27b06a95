"""Read the tensors of a `torch.save` file without running anything that it names."""

import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals

from e2efold.errors import InputError


class _NoArray:
    """Stands in for NumPy's classes, whose state is a tuple."""

    def __init__(self, *_: object) -> None:
        pass

    __setstate__ = __init__


class _NoObject:
    """Stands in for any other class or function, as a mapping that torch may fill."""

    def __new__(cls, *_: object) -> Any:
        return OrderedDict()


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The tensors in the file's `model` entry, or at its top level.

    Torch's safe loader gives up on a file that also holds, say, a settings object. So
    it is given an inert stand-in under each name that it does not trust.
    """
    if not path.is_file():
        raise InputError(f"The checkpoint {path} is not a file.")
    try:
        zipped = zipfile.is_zipfile(path)  # since PyTorch 1.6
        names = get_unsafe_globals_in_checkpoint(path) if zipped else []
        with safe_globals(
            [(_NoArray if n.startswith("numpy.") else _NoObject, n) for n in names]
        ):
            content = torch.load(path, "cpu", weights_only=True, mmap=zipped)
    except PermissionError:
        raise
    except Exception as error:  # a damaged pickle can fail in any way
        raise InputError(
            f"{path} is damaged, or is not a checkpoint that PyTorch can load safely. "
            "If you made it, save its tensors alone, with torch.save's defaults."
        ) from error
    if isinstance(content, dict):
        content = content.get("model", content)
    entries = content.items() if isinstance(content, dict) else ()
    return {str(key): value for key, value in entries if isinstance(value, Tensor)}
