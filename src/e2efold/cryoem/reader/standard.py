"""The form in which the reader takes density, in training and in use alike."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil
from typing import NamedTuple

import torch
from scipy.fft import next_fast_len
from torch import Tensor, fft

TILE, HALO = 144, 12
"""In voxels: the longest side of a tile's own part, and the rim that it also sees."""
GRAIN = 6
"""Tiles start at multiples of the finder's coarsest cell."""

Box = tuple[slice, ...]


def tiles(shape: Sequence[int]) -> Iterator[tuple[Box, Box]]:
    """Overlapping boxes that cover a grid, each with its own part as seen from it."""
    steps = [GRAIN * ceil(side / ceil(side / TILE) / GRAIN) for side in shape]
    for corner in product(*map(range, [0] * 3, shape, steps)):
        spans = [
            (max(start - HALO, 0), start, min(start + step, side))
            for start, step, side in zip(corner, steps, shape, strict=True)
        ]
        yield (
            tuple(slice(rim, stop + HALO) for rim, _, stop in spans),
            tuple(slice(start - rim, stop - rim) for rim, start, stop in spans),
        )


def low_pass(frequencies: Tensor, resolution: float, width: float = 0.2) -> Tensor:
    """A filter that falls from 1 to 0 over `width` of its cut-off. In 1/Å and Å."""
    ramp = ((frequencies * resolution - 1) / width + 0.5).clamp(0, 1)
    return 0.5 + 0.5 * torch.cos(torch.pi * ramp)


def signal_level(values: Tensor) -> float:
    """A typical value inside a molecule, however much solvent lies around it."""
    squares = values.clamp(min=0).square()
    return float((squares.square().sum() / squares.sum().clamp(min=1e-30)).sqrt())


class Filter(NamedTuple):
    """Sharpening, which goes no further than the resolution, and then a cut-off."""

    resolution: float
    sharpening: float
    """A B factor, in units of the resolution squared."""
    cut_off: float
    """In units of the resolution."""

    def __call__(self, values: Tensor) -> Tensor:
        """Filter voxels of 1 Å, and scale them to a `signal_level` of 1."""
        result = torch.empty_like(values)
        for outer, inner in tiles(values.shape):
            shape = [next_fast_len(side, real=True) for side in values[outer].shape]
            x, y, z = (
                fft.fftfreq(shape[0]),
                fft.fftfreq(shape[1]),
                fft.rfftfreq(shape[2]),
            )
            squared = x[:, None, None] ** 2 + y[:, None] ** 2 + z**2
            gain = torch.exp(
                self.sharpening / 4 * (squared * self.resolution**2).clamp(max=1)
            )
            gain *= low_pass(squared.sqrt(), self.cut_off * self.resolution, 0.3)
            spectrum = fft.rfftn(values[outer], shape) * gain.to(values.device)
            result[outer][inner] = fft.irfftn(spectrum, shape)[inner]
        return result.div_(max(signal_level(result[::2, ::2, ::2]), 1e-9))
