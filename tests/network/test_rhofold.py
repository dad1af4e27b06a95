"""The `rhofold` model as the pipeline and training use it."""

import numpy as np
import pytest
import torch

from e2efold.errors import InputError
from e2efold.molecule.nucleotides import ATOM_MASK
from e2efold.molecule.sequence import RnaSequence
from e2efold.network.interface import Evidence
from e2efold.network.models import load_model
from e2efold.network.rhofold.features import MASK_TOKEN, tokenize
from e2efold.network.rhofold.loading import from_release
from e2efold.network.rhofold.network import RhoFoldConfig, RhoFoldNetwork
from e2efold.network.rhofold.torch_file import read_tensors

ROWS = ("GGCAUCGCC", "GG-AUNGCC", "--CAACG--")
EVIDENCE = Evidence(RnaSequence(ROWS[:1]), alignment=ROWS)


@pytest.fixture(scope="module")
def model(seeded_checkpoint):
    return load_model(str(seeded_checkpoint), "cpu")


def batch_of(rows):
    codes = RnaSequence(rows[:1]).codes
    return {
        "codes": torch.tensor(codes[None]),
        "tokens": torch.tensor(tokenize(rows)[None]),
    }


def test_a_seed_gives_another_estimate_and_repeats_it(model):
    best, first, again, second = (
        model.estimate(EVIDENCE, recycles=1, seed=seed).structure.coordinates
        for seed in (None, 1, 1, 2)
    )
    np.testing.assert_array_equal(
        np.isfinite(best[..., 0]), ATOM_MASK[EVIDENCE.sequence.codes]
    )
    np.testing.assert_array_equal(first, again)
    assert np.nanmax(abs(first - best)) > 0.1
    assert np.nanmax(abs(first - second)) > 0.1


def test_cycles_can_stop_when_the_plddt_settles(model):
    cycles = []
    with model.network.trunk.register_forward_hook(lambda *_: cycles.append(None)):
        early = model.estimate(EVIDENCE, converge=True)
    assert 2 <= len(cycles) < 10
    same = model.estimate(EVIDENCE, recycles=len(cycles))
    np.testing.assert_array_equal(
        early.structure.coordinates, same.structure.coordinates
    )


@torch.inference_mode()
def test_padding_changes_nothing(model):
    alone = model.network(batch_of(ROWS), 2)
    padded = batch_of(tuple(row + "AAA" for row in ROWS))
    padded["mask"] = torch.arange(12)[None] < 9
    torch.testing.assert_close(
        model.network(padded, 2).atoms[:, :9], alone.atoms, rtol=0, atol=5e-4
    )


def test_gradients_reach_every_part_in_training():
    torch.manual_seed(0)
    network = RhoFoldNetwork(
        RhoFoldConfig(blocks=1, language_layers=1, token_head=True)
    )
    for parameter in network.parameters():  # many layers start at zero
        parameter.data += 0.02 * torch.randn_like(parameter)
    batch = batch_of(ROWS)
    batch["tokens"][..., 3] = MASK_TOKEN
    output = network(batch, 2)
    results = output.atoms, output.distances, output.pairs, output.plddt, output.tokens
    sum(result.square().mean() for result in results).backward()
    idle = [n for n, p in network.named_parameters() if p.grad is None]
    assert all(name.startswith("refinement.stages.3.3.node") for name in idle)
    assert all(p.grad is None or p.grad.isfinite().all() for p in network.parameters())


def test_another_networks_checkpoint_is_refused(seeded_checkpoint):
    tensors = read_tensors(seeded_checkpoint)
    with pytest.raises(InputError, match=r"e2eformer\.linear\.bias has the shape"):
        from_release(tensors | {"e2eformer.linear.bias": torch.zeros(3)}, "odd.pt")
    with pytest.raises(InputError, match=r"odd\.pt is not a RhoFold\+ checkpoint"):
        from_release({"weight": torch.zeros(3)}, "odd.pt")
