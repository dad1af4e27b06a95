"""Finding a model by its name or path."""

from functools import lru_cache
from pathlib import Path

from e2efold.network.checkpoint import Network, read_checkpoint
from e2efold.network.compact.model import CompactModel
from e2efold.network.compact.network import CompactNetwork
from e2efold.network.confidence import Calibration
from e2efold.network.devices import choose_device
from e2efold.network.interface import Model
from e2efold.network.rhofold.loading import from_release
from e2efold.network.rhofold.model import RhoFoldModel
from e2efold.network.rhofold.torch_file import read_tensors
from e2efold.network.weights import weights_path


def load_model(name: str = "compact", device: str = "auto") -> Model:
    """`compact`, `rhofold` or a checkpoint, kept loaded until its file changes."""
    path = weights_path(name)
    return _load(name, path, path.stat().st_mtime_ns, str(choose_device(device)))


def read_network(path: Path) -> tuple[Network, Calibration]:
    """Read a checkpoint in our format or the authors'. No code in it is run."""
    if path.suffix.lower() == ".safetensors":
        return read_checkpoint(path)
    return from_release(read_tensors(path), str(path)), Calibration()


@lru_cache(maxsize=2)
def _load(name: str, path: Path, _modified: int, device: str) -> Model:
    network, calibration = read_network(path)
    if isinstance(network, CompactNetwork):
        return CompactModel(network, calibration, name, device)
    return RhoFoldModel(network, name, device)
