"""Choosing where a network runs, and running it there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from e2efold.errors import E2EFoldError, InputError

SHORT_LENGTH = 256
"""Up to here a GPU waits for kernel launches, to which mixed precision adds."""
_OUT_OF_MEMORY = re.compile(r"(out of|allocate|not enough) memory|ALLOC_FAILED")


def choose_device(name: str = "auto") -> torch.device:
    """Resolve `cpu`, `cuda`, `cuda:N` or `mps`. `auto` prefers CUDA, then MPS."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if present:
        present.insert(0, "cuda")
    if torch.backends.mps.is_available():
        present.append("mps")
    present.append("cpu")
    if name == "auto":
        return torch.device(present[0])
    if name not in present:
        raise InputError(
            f"Device {name!r} is not available here; choose auto, {', '.join(present)}."
        )
    return torch.device(name)


@contextmanager
def inference(
    device: str | torch.device, length: int, *, mixed: bool = False
) -> Iterator[None]:
    """Run a network on `length` residues: no gradients, and no bare memory error.

    `mixed` allows bfloat16 products, for a network that was trained with them.
    """
    device = torch.device(device)
    mixed = (
        mixed
        and length > SHORT_LENGTH
        and device.type == "cuda"
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )
    precision = torch.autocast("cuda", torch.bfloat16) if mixed else nullcontext()
    try:
        with torch.inference_mode(), precision:
            yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA's allocator has an exception of its own.
        if isinstance(error, RuntimeError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        advice = (
            "Run fewer jobs at once"
            if device.type == "cpu"
            else "Choose the device `cpu`, stop other programs that use the GPU"
        )
        raise E2EFoldError(
            f"The device {device} has too little free memory for {length:,} nt. "
            f"{advice}, or predict one domain at a time."
        ) from None
