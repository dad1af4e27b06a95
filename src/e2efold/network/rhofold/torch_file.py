"""Read the tensors of a `torch.save` file without running anything that it names.

PyTorch's own safe mode gives up on a file that also holds, say, a settings object.
Here every class or function that the file asks for is replaced by an inert stand-in,
and the tensors are mapped from disk rather than copied.
"""

import pickle
import struct
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor

from e2efold.errors import InputError

_STORAGE_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
}
_LOCAL_HEADER = struct.Struct("<26xHH")
"""Of a zip entry: ends with the lengths of the name and extra field that follow."""


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The floating-point tensors in the file's `model` entry, or at its top level."""
    if not path.is_file():
        raise InputError(f"The checkpoint {path} is not a file.")
    try:
        content = _unpickle(path)
    except OSError:
        raise
    except Exception as error:  # a damaged pickle can fail in any way
        raise InputError(
            f"{path} is damaged or incomplete, or is not a checkpoint."
        ) from error
    if isinstance(content, dict):
        content = content.get("model", content)
    entries = content.items() if isinstance(content, dict) else ()
    return {str(key): value for key, value in entries if isinstance(value, Tensor)}


def _unpickle(path: Path) -> object:
    if not zipfile.is_zipfile(path):  # the format before PyTorch 1.6
        return torch.load(path, map_location="cpu", weights_only=True)
    with zipfile.ZipFile(path) as archive:
        (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        with archive.open(index) as file:
            return _Reader(file, archive, index.removesuffix(".pkl"), path).load()


class _Inert:
    """Stands in for any object: accepts whatever it is built from, and does nothing."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    __setstate__ = __setitem__ = __call__ = append = extend = add = __init__


def _view(storage: object, offset: int, shape: Any, strides: Any, *_: object) -> object:
    if not isinstance(storage, Tensor):
        return _Inert()
    return storage.as_strided(shape, strides, offset)


class _Reader(pickle.Unpickler):
    def __init__(
        self, file: IO[bytes], archive: zipfile.ZipFile, folder: str, path: Path
    ) -> None:
        super().__init__(file)
        self.archive, self.folder = archive, folder
        self.mapped = np.memmap(path, np.uint8, mode="c")

    def find_class(self, module: str, name: str) -> Any:
        # What is handed out is new or immutable, so a file can change nothing of ours.
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _view(*arguments)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _STORAGE_TYPES:
                return name
        return type("Inert", (_Inert,), {})

    def persistent_load(self, identifier: Any) -> Tensor | None:
        _, storage_type, key, _device, _count = identifier
        entry = self.archive.getinfo(f"{self.folder}/{key}")
        if storage_type not in _STORAGE_TYPES or not entry.file_size:
            return None
        if entry.compress_type != zipfile.ZIP_STORED:
            raise pickle.UnpicklingError("torch.save never compresses tensors")
        lengths = _LOCAL_HEADER.unpack_from(self.mapped.data, entry.header_offset)
        start = entry.header_offset + _LOCAL_HEADER.size + sum(lengths)
        content = self.mapped.data[start : start + entry.file_size]
        return torch.frombuffer(content, dtype=_STORAGE_TYPES[storage_type])
