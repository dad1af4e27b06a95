"""Cheaper inference with the same result: faster products, slices, reused memory."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
"""Size of a slice's largest temporary. On a CPU: for each thread, in its cache."""

_HAS_ONEDNN = (
    torch.backends.mkl.is_available()  # an x86 build
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_SMALLEST_ONEDNN_PRODUCT = 1 << 20
"""In multiplications. Below it, setting oneDNN up costs more than it saves."""

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4  # from malloc.h


def _suits_onednn(x: Tensor, multiplications: int) -> bool:
    return (
        _HAS_ONEDNN
        and x.is_cpu
        and x.dtype == torch.float32
        and not torch.is_grad_enabled()
        and not torch.is_autocast_enabled("cpu")
        and multiplications >= _SMALLEST_ONEDNN_PRODUCT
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
        fused = torch.ops.mkldnn._linear_pointwise.default
        return fused(x.contiguous(), weight.contiguous(), bias, activation, [], "")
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
        budget = SLICE_VALUES["cpu"] * torch.get_num_threads()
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


@contextmanager
def reusing_memory(like: Tensor) -> Iterator[None]:
    """Keep freed memory for the next tensors `like` this one, then hand it back.

    Otherwise glibc asks the kernel for fresh pages for each large tensor, which for a
    long RNA takes as much time as the arithmetic.
    """
    if not (_HAS_GLIBC and like.is_cpu and like.numel() > 4 * SLICE_VALUES["cpu"]):
        yield
        return
    glibc = ctypes.CDLL(None)
    glibc.mallopt(_M_MMAP_MAX, 0)
    glibc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # The values at which glibc settles by itself once it has seen large blocks.
        glibc.mallopt(_M_MMAP_MAX, 65536)
        glibc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        glibc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        glibc.malloc_trim(0)
