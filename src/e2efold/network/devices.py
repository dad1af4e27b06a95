"""Choosing where a network runs, and running it there."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from e2efold.errors import E2EFoldError, InputError
from e2efold.network.fallback import ATTEMPT, ON_CPU, Attempt, fault_of, refusal

LONGEST_EXACT = {"cpu": 80, "cuda": 256}
"""Up to here, bfloat16 saves a device less time than it takes to convert to it."""
_OUT_OF_MEMORY = re.compile(r"(out of|allocate|not enough) memory|ALLOC_FAILED")


def choose_device(name: str = "auto") -> torch.device:
    """Resolve `cpu`, `cuda`, `cuda:N` or `mps`. `auto` is the `best_device`.

    A GPU that `auto` passes over is explained in the notes of a job that is
    `falling_back`, and elsewhere in a warning.
    """
    attempt = ATTEMPT.get() or Attempt()
    attempt.automatic = name == "auto"
    if not attempt.automatic:
        _check(name)
    elif attempt.fault:
        name = "cpu"
    else:
        name, attempt.fault = best_device()
        if attempt.fault and not ATTEMPT.get():
            warnings.warn(ON_CPU + attempt.fault, stacklevel=2)
    attempt.gpu = "" if name == "cpu" else name
    return torch.device(name)


def best_device() -> tuple[str, str]:
    """The first GPU that passes a trial; or `cpu` and, if there is a GPU, its fault."""
    faults = []
    for gpu in _gpus():
        if not (fault := _fault(gpu)):
            return gpu, ""
        faults.append(fault)
    return "cpu", faults[0] if faults else ""


def _check(name: str) -> None:
    if name == "cpu":
        return
    if name not in (gpus := _gpus()):
        choices = ", ".join(["auto", *gpus, "cpu"])
        raise InputError(f"Device {name!r} is not available here; choose {choices}.")
    if fault := _fault(name):
        raise InputError(refusal(name, fault))


def _gpus() -> list[str]:
    """torch counts NVIDIA's cards without asking whether it can run on them."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return ["cuda"] * bool(cards) + cards + ["mps"] * torch.backends.mps.is_available()


def _fault(gpu: str) -> str:
    """Start the driver, and run torch's own kernels and a library's product."""
    try:
        square = torch.ones(8, 8, device=gpu)
        (square @ square).exp().sum().item()
    except Exception as error:  # a failed start has several types
        return fault_of(gpu, error)
    return ""


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in it. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def reduces_precision(device: torch.device, length: int) -> bool:
    """Whether a network that was trained in bfloat16 should run in it."""
    return has_bfloat16(device) and length > LONGEST_EXACT[device.type]


@contextmanager
def inference(
    device: str | torch.device, length: int, *, mixed: bool = False
) -> Iterator[None]:
    """Run a network on `length` residues: no gradients, and no bare memory error.

    `mixed` has an NVIDIA GPU multiply in bfloat16.
    """
    device = torch.device(device)
    mixed = mixed and device.type == "cuda"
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
