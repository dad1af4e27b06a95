"""Loading and running a network leaves the caller's process as it was."""

from unittest.mock import Mock

import numpy as np
import torch

from e2efold.molecule.sequence import RnaSequence
from e2efold.network import allocator, kernels
from e2efold.network.compact.model import CompactModel
from e2efold.network.interface import Evidence
from e2efold.network.models import read_network
from e2efold.network.weights import weights_path


def settings():
    return (
        torch.get_rng_state().tolist(),
        torch.get_num_threads(),
        torch.is_grad_enabled(),
        torch.get_default_dtype(),
        torch.get_float32_matmul_precision(),
        torch.are_deterministic_algorithms_enabled(),
        torch.backends.mkldnn.enabled,
    )


def predict(seed=None):
    model = CompactModel(*read_network(weights_path("compact")), "compact", "cpu")
    evidence = Evidence(RnaSequence(("GGACUUCGGUCC",)), np.zeros((12, 12)))
    model.estimate(evidence, seed=seed)


def test_torch_is_left_as_found():
    before = settings()
    predict()
    predict(seed=3)
    assert settings() == before


def test_only_a_process_that_asks_has_its_allocator_tuned(monkeypatch):
    glibc = Mock()
    monkeypatch.setattr(allocator, "_glibc", None)
    monkeypatch.setattr(allocator, "ctypes", Mock(CDLL=lambda _: glibc))
    monkeypatch.setattr(allocator, "platform", Mock(libc_ver=lambda: ("glibc", "2")))
    monkeypatch.setitem(kernels.SLICE_VALUES, "cpu", 2000)  # so that 12 nt are large
    predict()
    assert not glibc.mock_calls
    allocator.tune_allocator()
    predict()
    assert glibc.mallopt.called
    glibc.malloc_trim.assert_called_with(0)
