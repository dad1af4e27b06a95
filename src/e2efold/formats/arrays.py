"""Named arrays with a JSON header: the container of checkpoints and libraries.

The file is safetensors, so reading it runs no code.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from e2efold.errors import InputError
from e2efold.formats.text import replacing


@dataclass(frozen=True)
class ArrayFormat:
    """One kind of such file. `version` rises whenever its content changes meaning."""

    name: str
    version: int

    def write(
        self, path: str | Path, arrays: dict[str, np.ndarray], header: dict[str, Any]
    ) -> None:
        stamp = {"format": self.name, "version": self.version}
        packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        with replacing(path) as draft:
            draft.write_bytes(save(packed, {"e2efold": json.dumps(stamp | header)}))

    def read(self, path: str | Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        path = Path(path).expanduser()
        if not path.is_file():
            raise InputError(f"There is no {self.name} at {path}.")
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {}).get("e2efold", "{}"))
                self._check(header, path)
                return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118
        except (SafetensorError, OSError, json.JSONDecodeError) as error:
            raise InputError(f"{path} is not a readable {self.name}.") from error

    def _check(self, header: dict[str, Any], path: Path) -> None:
        if header.get("format") != self.name:
            raise InputError(f"{path} is not an E2EFold {self.name}.")
        if header["version"] > self.version:
            raise InputError(f"{path} was written by a later E2EFold; please upgrade.")
