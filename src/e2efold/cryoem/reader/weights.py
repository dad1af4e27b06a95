"""The map reader's two networks, and the file that holds them."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import nn

from e2efold.cryoem.reader.examiner import Examiner
from e2efold.cryoem.reader.finder import Finder
from e2efold.errors import InputError
from e2efold.formats.arrays import ArrayFormat

READER_FORMAT = ArrayFormat("map reader", version=1)


@dataclass(frozen=True)
class ReaderSizes:
    """The channels of the finder's two levels, and the examiner's layers."""

    fine: int = 48
    coarse: int = 96
    width: int = 320
    depth: int = 5


class MapReader(nn.Module):
    """A finder, which proposes nucleotides, and an examiner, which judges them."""

    def __init__(self, sizes: ReaderSizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.finder = Finder(sizes.fine, sizes.coarse)
        self.examiner = Examiner(sizes.width, sizes.depth)


def write_reader(reader: MapReader, path: str | Path) -> None:
    """In half precision."""
    weights = {
        name: tensor.to("cpu", torch.float16).numpy()
        for name, tensor in reader.state_dict().items()
    }
    READER_FORMAT.write(path, weights, {"sizes": asdict(reader.sizes)})


def read_reader(path: str | Path) -> MapReader:
    """The networks, on the CPU."""
    weights, header = READER_FORMAT.read(path)
    try:
        with torch.random.fork_rng(devices=[]):
            reader = MapReader(ReaderSizes(**header["sizes"]))
        reader.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()})
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"The weights in {path} do not fit its header.") from error
    return reader.eval().requires_grad_(False)
