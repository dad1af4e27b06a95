"""Our network against the authors', stage by stage. See cases/README.md."""

import zlib
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
import torch
from seeded_weights import CASES, read_manifest

from e2efold.formats.alignments import read_alignment
from e2efold.molecule.sequence import RnaSequence
from e2efold.network import kernels
from e2efold.network.frames import Frames
from e2efold.network.heads import expected_value
from e2efold.network.rhofold.features import tokenize
from e2efold.network.rhofold.keys import release_keys
from e2efold.network.rhofold.loading import from_release
from e2efold.network.rhofold.torch_file import read_tensors
from e2efold.network.trunk import Recycled

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]
GEOMETRY = ("atoms", "refined", "xyz", "frames", "angles", "c1_by_cycle")
INPUTS = {"sequence", "far.c1"}
EVERY_CALL = {
    "recycling",
    "trunk",
    "structure",
    "structure.single_norm",
    "structure.transition_norm",
}
"""Of other modules, only the first call is kept."""
STEP_INPUTS = {
    "col": "row_transition",
    "opm": "pair_steps.outgoing",
    "tri_mul_out": "pair_steps.incoming",
    "tri_mul_in": "pair_steps.starting",
    "tri_att_start": "pair_steps.ending",
    "tri_att_end": "pair_transition",
}
"""The state after each step is the input of the next."""


@pytest.fixture(scope="module")
def tensors(seeded_checkpoint):
    return read_tensors(seeded_checkpoint)


@pytest.fixture(scope="module", params=DEVICES)
def network(request, tensors):
    return from_release(tensors, "seeded").to(request.param)


def record(network, batch, cycles, positions):
    """Run the network, and keep the inputs and output of its modules' calls.

    Recycling bins are steps, which rounding can cross: so if `positions` are given,
    they are recycled in the place of the network's own.
    """
    calls = defaultdict(list)

    def keep(name):
        def hook(_, inputs, output):
            if name in EVERY_CALL or not calls[name]:
                calls[name].append((inputs, output))

        return hook

    def substitute(_, inputs):
        rows, pair, last = inputs
        stored = pair.new_tensor(positions[len(calls["recycling"])])[None]
        return rows, pair, replace(last, positions=stored)

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if not isinstance(module, torch.nn.Linear):
                hooks.enter_context(module.register_forward_hook(keep(name)))
        if positions is not None:
            hooks.enter_context(network.recycling.register_forward_pre_hook(substitute))
        return network(batch, cycles), calls


def trunk_stages(calls):
    """The first two cycles' intermediate results, by their names in the cases."""
    (lm_tokens, _), lm = calls["embedding.language"][0]
    found = {"lm_tokens": lm_tokens, "lm": lm}
    (found["msa_tokens"], _), (found["embed_m"], found["embed_z"]) = calls["embedding"][
        0
    ]
    found["c2.in_m"], found["c2.in_z"] = calls["recycling"][0][1]
    for n in range(12):
        ours, theirs = f"trunk.blocks.{n}", f"c1.block{n}"
        found[f"{theirs}.m"], found[f"{theirs}.z"] = calls[ours][0][1]
        columns = calls[f"{ours}.column_attention"][0][0][0]
        found[f"{theirs}.row"] = columns.transpose(1, 2)
        for step, following in STEP_INPUTS.items():
            found[f"{theirs}.{step}"] = calls[f"{ours}.{following}"][0][0][0]
    return found


def final_stages(network, output, calls, codes):
    """The last cycle's results, by their names in the cases."""
    order = network.refinement.order[codes][..., None].expand_as(output.atoms)
    singles = torch.cat([s for _, s in calls["structure.transition_norm"][-8:]])
    angles = network.structure.angles(singles, calls["structure.single_norm"][-1][1])
    found = {
        "frames": frame_matrices(output.backbone.frames).transpose(0, 1),
        "sm_single": singles[None],
        "angles": torch.nn.functional.normalize(angles, dim=-1)[None],
        "atoms": calls["atoms"][-1][1].gather(2, order),
        "refined": output.atoms.gather(2, order),
        "plddt": expected_value(output.plddt, 1),
        "ss": output.pairs,
    }
    _, found["pair"], found["single"] = calls["trunk"][-1][1]
    found["dist_p"], found["dist_c4"], found["dist_n"] = output.distances.unbind(-2)
    for n in range(4):
        stage = calls[f"refinement.stages.{n}"][0][1]
        found[f"refine{n}_feat"], found[f"refine{n}_xyz"] = stage
    return found


def frame_matrices(frames):
    return torch.cat([frames.rotation, frames.translation[..., None]], dim=-1)


@torch.inference_mode()
def largest_errors(network, path, free):
    """The largest absolute difference from each array of a case."""
    case = np.load(path)
    device = network.trunk.single.weight.device
    sequence = RnaSequence((str(case["sequence"]),))
    tokens = tokenize(read_alignment(path.with_suffix(".a3m"), sequence))
    codes = torch.tensor(sequence.codes[None], device=device)
    batch = {"codes": codes, "tokens": torch.tensor(tokens[None], device=device)}

    found = {}
    for cycles in (1, 10):
        output, calls = record(
            network, batch, cycles, None if free else case["c1_by_cycle"]
        )
        stages = final_stages(network, output, calls, codes)
        found |= {f"c{cycles}.{name}": value for name, value in stages.items()}
    found |= trunk_stages(calls)
    path_of_c1 = [
        backbone.last_frames.translation for _, backbone in calls["structure"]
    ]
    found["c1_by_cycle"] = torch.stack(path_of_c1, dim=1)
    if "far.c1" in case:
        rows, pair = found["c1.block11.m"], found["c1.block11.z"]
        far = Recycled(rows[:, 0], pair, pair.new_tensor(case["far.c1"])[None])
        _, found["far.recycled_z"] = network.recycling(rows, 0 * pair, far)

    errors = {}
    for name in set(case) - INPUTS:
        expected = torch.from_numpy(case[name])
        if name.endswith("frames"):
            expected = frame_matrices(
                Frames.from_quaternion(*expected.split([4, 3], -1))
            )
        assert found[name][0].shape == expected.shape, name
        errors[name] = (found[name][0].cpu() - expected).abs().max().item()
    return errors


def tolerance(name):
    if name.endswith("plddt"):
        return 1e-5
    return 5e-4 if name.endswith(GEOMETRY) else 1e-4


def assert_parity(network, path, free):
    errors = largest_errors(network, path, free)
    assert not {name: e for name, e in errors.items() if not e <= tolerance(name)}


@pytest.mark.parametrize("case", ["single12", "msa29", "deep9"])
def test_every_stage_matches(network, case):
    assert_parity(network, CASES / f"{case}.npz", free=case != "msa29")


def test_a_real_rna_matches(network, data):
    path = data.parent / "reference" / "cases" / "real69.npz"
    if not path.is_file():
        pytest.skip("needs the case real69, which is not part of the project")
    assert_parity(network, path, free=False)


def test_thin_slices_match(network, monkeypatch):
    monkeypatch.setattr(kernels, "SLICE_VALUES", {"cpu": 15_000, "gpu": 15_000})
    assert_parity(network, CASES / "single12.npz", free=True)


def test_every_used_key_is_read_once(network):
    read = [name for key in network.state_dict() for name in release_keys(key)]
    used = {row["key"] for row in read_manifest() if row["use"] == "used"}
    assert len(read) == len(set(read))
    assert used <= set(read)


def test_the_seeded_weights_are_those_of_the_cases(tensors):
    for row in read_manifest():
        assert f"{zlib.crc32(tensors[row['key']].numpy()):08x}" == row["crc32"]
