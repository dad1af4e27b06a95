"""The form in which the reader takes density, in training and in use alike."""

import torch
from torch import Tensor

FINEST_DETAIL = 2.4
"""In Å. It is twice the examiner's finest spacing, so finer detail would alias."""


def low_pass(frequencies: Tensor, resolution: float, width: float = 0.2) -> Tensor:
    """A filter that falls from 1 to 0 over `width` of its cut-off. In 1/Å and Å."""
    ramp = ((frequencies * resolution - 1) / width + 0.5).clamp(0, 1)
    return 0.5 + 0.5 * torch.cos(torch.pi * ramp)


def signal_level(values: Tensor) -> float:
    """A typical value inside a molecule, however much solvent lies around it."""
    squares = values.clamp(min=0).square()
    return float((squares.square().sum() / squares.sum().clamp(min=1e-30)).sqrt())
