"""Everything that DEBFold has learned, in one file."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from e2efold.formats.arrays import ArrayFormat
from e2efold.secondary.profiles import Profile, ProfileLibrary

FORMAT = ArrayFormat("DEBFold model", version=1)
PACKAGED = Path(str(files("e2efold.weights") / "debfold.safetensors"))
PROFILE_ARRAYS = ("letters", "gaps", "pairs", "pair_frequencies")

Parameters = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Weights:
    """The parameters of both methods."""

    pair_networks: list[Parameters]
    """An ensemble, whose members are averaged."""
    profiles: list[Profile]
    base_network: Parameters
    """The paper's."""

    @cached_property
    def library(self) -> ProfileLibrary:
        return ProfileLibrary(self.profiles)

    def save(self, path: str | Path) -> None:
        """Write safetensors, in half precision."""
        groups = {"bases": self.base_network}
        groups |= {f"pairs{k}": member for k, member in enumerate(self.pair_networks)}
        for k, profile in enumerate(self.profiles):
            groups[f"family{k}"] = {n: getattr(profile, n) for n in PROFILE_ARRAYS}
        arrays = {
            f"{group}/{name}": array.astype("f2" if array.dtype.kind == "f" else "i2")
            for group, parameters in groups.items()
            for name, array in parameters.items()
        }
        names = [profile.name for profile in self.profiles]
        FORMAT.write(
            path, arrays, {"members": len(self.pair_networks), "families": names}
        )


def load_weights(path: str | Path | None = None) -> Weights:
    """By default, the packaged ones. A file is read again only if it has changed."""
    file = Path(path or PACKAGED).expanduser()
    return _remembered(file, file.exists() and file.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _remembered(file: Path, _changed: int) -> Weights:
    return read_weights(file)


def read_weights(path: str | Path) -> Weights:
    """Invert `Weights.save`."""
    arrays, header = FORMAT.read(path)
    groups: dict[str, Parameters] = {"bases": {}}
    for key, array in arrays.items():
        group, name = key.split("/")
        wide = array.astype(np.float32 if array.dtype.kind == "f" else int)
        groups.setdefault(group, {})[name] = wide
    return Weights(
        [groups[f"pairs{k}"] for k in range(header["members"])],
        [Profile(n, **groups[f"family{k}"]) for k, n in enumerate(header["families"])],
        groups["bases"],
    )
