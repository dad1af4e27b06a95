"""Cheaper inference with the same result: faster products, and slices."""

from collections.abc import Callable
from functools import cache
from math import ceil
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Literal["none", "relu", "sigmoid", "swish"]
_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": functional.relu,
    "sigmoid": torch.sigmoid,
    "swish": functional.silu,
}

SLICE_VALUES = {"cpu": 1 << 19, "gpu": 1 << 26}
"""Of a slice's largest temporary. On a CPU: in float32, for each thread's cache."""

_SMALLEST_ONEDNN_PRODUCT = 1 << 20
"""In multiplications. Below it, setting oneDNN up costs more than it saves."""


def _onednn_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: Activation
) -> Tensor:
    fused = torch.ops.mkldnn._linear_pointwise.default
    return fused(x.contiguous(), weight.contiguous(), bias, activation, [], "")


@cache
def _onednn_works() -> bool:
    """The call is private to torch, so it must first pass on a small example."""
    if not torch.backends.mkl.is_available():  # not an x86 build
        return False
    values = torch.arange(24, dtype=torch.float32, device="cpu").sin()
    x, weight = values.view(2, 3, 4), values[:20].view(5, 4)
    try:
        return all(
            torch.allclose(
                _onednn_linear(x, weight, bias, name),
                activate(functional.linear(x, weight, bias)),
                atol=1e-5,
            )
            for name, activate in _ACTIVATIONS.items()
            for bias in (None, values[:5])
        )
    except (AttributeError, RuntimeError, TypeError):
        return False


def _suits_onednn(x: Tensor, multiplications: int) -> bool:
    return (
        x.is_cpu
        and x.dtype in (torch.float32, torch.bfloat16)
        and not torch.is_grad_enabled()
        and not torch.is_autocast_enabled("cpu")
        and multiplications >= _SMALLEST_ONEDNN_PRODUCT
        and not torch.compiler.is_compiling()
        and _onednn_works()
    )


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: Activation = "none",
) -> Tensor:
    """A linear map and its activation.

    On x86 processors oneDNN does both in one pass, and on AMD's it multiplies twice
    as fast as PyTorch's default. It gives no gradients.
    """
    if _suits_onednn(x, x.numel() * len(weight)):
        return _onednn_linear(x, weight, bias, activation)
    return _ACTIVATIONS[activation](functional.linear(x, weight, bias))


class Linear(nn.Linear):
    """`nn.Linear` by way of `linear`."""

    def forward(self, x: Tensor, activation: Activation = "none") -> Tensor:
        return linear(x, self.weight, self.bias, activation)


def row_products(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.mT`, for two stacks of matrices with the same leading shape."""
    multiplications = left.shape[-2:].numel() * right.shape[-2]
    if not _suits_onednn(left, multiplications // 4):  # a loop has to pay for itself
        return left @ right.mT
    products = left.new_empty(*left.shape[:-1], right.shape[-2])
    for index in np.ndindex(left.shape[:-2]):
        products[index] = linear(left[index], right[index])
    return products


def channels_first(x: Tensor) -> Tensor:
    """A copy with the last axis first. PyTorch transposes plain matrices fastest."""
    return x.flatten(0, -2).T.contiguous().unflatten(1, x.shape[:-1])


def channels_last(x: Tensor) -> Tensor:
    """The inverse of `channels_first`."""
    return x.flatten(1).contiguous().T.contiguous().unflatten(0, x.shape[1:])


def in_slices(
    function: Callable[..., Tensor], *inputs: Tensor, values: int, axis: int = 1
) -> Tensor:
    """`function(*inputs)`, for a function that treats each index of axis 1 alone.

    `values` is the size that its largest temporary would have if done at once, and
    `axis` is where the sliced axis ends up in its result. Training keeps or fuses
    its temporaries, so there nothing is sliced.
    """
    if torch.is_grad_enabled() or torch.compiler.is_compiling():
        return function(*inputs)
    length, budget = inputs[0].shape[1], SLICE_VALUES["gpu"]
    if inputs[0].is_cpu:
        halved = inputs[0].dtype == torch.bfloat16
        budget = SLICE_VALUES["cpu"] * torch.get_num_threads() * (1 + halved)
    if values <= budget or length == 1:
        return function(*inputs)
    step = ceil(length / ceil(values / budget))
    for start in range(0, length, step):
        piece = function(*(x[:, start : start + step] for x in inputs))
        if not start:
            result = piece.new_empty(
                *piece.shape[:axis], length, *piece.shape[axis + 1 :]
            )
        result.narrow(axis, start, piece.shape[axis]).copy_(piece)
    return result


def is_large(x: Tensor) -> bool:
    """Whether it is on the CPU and several slices big: worth `reusing_memory` for."""
    return x.is_cpu and x.numel() > 4 * SLICE_VALUES["cpu"]
