"""Choosing where a network runs."""

import torch

from e2efold.errors import InputError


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
