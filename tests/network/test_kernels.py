"""Inference takes shortcuts that training does not. Both must give one result."""

from types import SimpleNamespace

import pytest
import torch

from e2efold.errors import E2EFoldError
from e2efold.network import kernels
from e2efold.network.devices import inference, reduces_precision
from e2efold.network.trunk import E2EformerBlock, TrunkConfig

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]
EVERY_LAYER = TrunkConfig(
    blocks=1,
    row_width=32,
    pair_width=16,
    row_heads=2,
    column_heads=2,
    outer_product_width=4,
    triangle_width=8,
    triangle_heads=2,
    convolution_width=8,
    expansion=2,
    normalize_rows=True,
)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("depth", [1, 5])
@pytest.mark.parametrize("budget", [1, 5000])
def test_a_sliced_batch_equals_its_rnas_alone(monkeypatch, device, depth, budget):
    torch.manual_seed(0)
    block = E2EformerBlock(EVERY_LAYER).to(device)
    for parameter in block.parameters():  # many layers start at zero
        parameter.data += 0.1 * torch.randn_like(parameter)
    rows = torch.randn(2, depth, 11, 32, device=device)
    pair = torch.randn(2, 11, 11, 16, device=device)
    mask = torch.arange(11, device=device) < torch.tensor([[11], [7]], device=device)

    monkeypatch.setattr(kernels, "SLICE_VALUES", {"cpu": budget, "gpu": budget})
    monkeypatch.setattr(kernels, "_SMALLEST_ONEDNN_PRODUCT", 0)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    with torch.inference_mode():
        new_rows, new_pair = block(rows, pair, mask)
    for index, n in enumerate([11, 7]):
        expected = block(rows[None, index, :, :n], pair[None, index, :n, :n])
        found = new_rows[None, index, :, :n], new_pair[None, index, :n, :n]
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_a_lack_of_memory_is_explained(device):
    with (
        pytest.raises(E2EFoldError, match="memory for 1,024 nt"),
        inference(device, 1024),
    ):
        torch.empty(2**58, device=device)


@NO_GPU
@pytest.mark.parametrize(
    ("length", "precision"), [(96, torch.float32), (512, torch.bfloat16)]
)
def test_cuda_mixes_precision_for_long_rnas_only(length, precision):
    matrix = torch.eye(8, device="cuda")
    with inference("cuda", length, mixed=reduces_precision(matrix.device, length)):
        assert (matrix @ matrix).dtype == precision
    with inference("cuda", length):
        assert (matrix @ matrix).dtype == torch.float32


def changed_signature(x, weight):
    raise AssertionError("never reached")


@pytest.mark.parametrize(
    "operators",
    [
        SimpleNamespace(),
        SimpleNamespace(_linear_pointwise=SimpleNamespace(default=changed_signature)),
        SimpleNamespace(
            _linear_pointwise=SimpleNamespace(default=lambda x, w, *_: x @ w.T)
        ),
    ],
    ids=["missing", "other arguments", "other meaning"],
)
def test_products_are_right_whatever_becomes_of_onednn(monkeypatch, operators):
    monkeypatch.setattr(torch.ops, "mkldnn", operators)
    monkeypatch.setattr(kernels, "_onednn_works", kernels._onednn_works.__wrapped__)
    torch.manual_seed(0)
    x, weight, bias = torch.randn(256, 64), torch.randn(64, 64), torch.randn(64)
    with torch.inference_mode():
        found = kernels.linear(x, weight, bias, "relu")
    torch.testing.assert_close(found, (x @ weight.T + bias).relu(), atol=1e-4, rtol=0)


def test_other_failures_are_not_blamed_on_memory():
    with pytest.raises(RuntimeError, match="size"), inference("cpu", 10):
        torch.zeros(2) + torch.zeros(3)
