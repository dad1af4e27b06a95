"""Where each model's weights are. This does not load torch."""

from importlib.resources import files
from pathlib import Path

from e2efold.errors import InputError
from e2efold.network.rhofold.release import installed_release


def weights_path(name: str) -> Path:
    """The file behind `compact`, `rhofold`, or a user's path."""
    if name == "compact":
        return Path(str(files("e2efold.weights") / "compact.safetensors"))
    if name == "rhofold":
        return installed_release()
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"The model {name!r} is not compact, rhofold or a file.")
    return path.resolve()
