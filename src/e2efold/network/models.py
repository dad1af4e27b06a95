"""Finding a model by its name or path."""

from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from e2efold.errors import InputError
from e2efold.network.checkpoint import Network, read_checkpoint
from e2efold.network.compact import CompactNetwork
from e2efold.network.compact_model import CompactModel
from e2efold.network.confidence import Calibration
from e2efold.network.devices import choose_device
from e2efold.network.interface import Model
from e2efold.network.rhofold.loading import from_release
from e2efold.network.rhofold.model import RhoFoldModel
from e2efold.network.rhofold.release import installed_release
from e2efold.network.rhofold.torch_file import read_tensors

COMPACT_WEIGHTS = Path(str(files("e2efold.weights") / "compact.safetensors"))


def load_model(name: str = "compact", device: str = "auto") -> Model:
    """`compact`, `rhofold` or a checkpoint. It stays loaded while its file is unchanged."""
    path = model_path(name)
    return _load(name, path, path.stat().st_mtime_ns, str(choose_device(device)))


def model_path(name: str) -> Path:
    """The file that holds a model's weights."""
    if name == "compact":
        return COMPACT_WEIGHTS
    if name == "rhofold":
        return installed_release()
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"The model {name!r} is not compact, rhofold or a file.")
    return path.resolve()


def read_network(path: Path) -> tuple[Network, Calibration]:
    """Read a checkpoint of ours, or one in the authors' format. No code in it is run."""
    if path.suffix.lower() == ".safetensors":
        return read_checkpoint(path)
    return from_release(read_tensors(path), str(path)), Calibration()


@lru_cache(maxsize=2)
def _load(name: str, path: Path, _modified: int, device: str) -> Model:
    network, calibration = read_network(path)
    if isinstance(network, CompactNetwork):
        return CompactModel(network, calibration, name, device)
    return RhoFoldModel(network, name, device)
