"""The compact network, its checkpoints and confidence, and the packaged weights."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from made_up import HAIRPIN, designed, estimate_of, folded, shaken, tumbled
from safetensors import safe_open
from safetensors.numpy import save_file

import e2efold
from e2efold.errors import InputError
from e2efold.molecule.estimate import DISTANCE_CENTRES
from e2efold.molecule.nucleotides import C1, C4
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.network.checkpoint import new_network, read_checkpoint, write_checkpoint
from e2efold.network.compact import model as compact
from e2efold.network.compact.features import compact_features, stack
from e2efold.network.compact.network import CompactConfig
from e2efold.network.confidence import Calibration, expected_lddt
from e2efold.network.interface import Evidence
from e2efold.network.models import load_model
from e2efold.network.weights import weights_path
from e2efold.scoring.metrics import lddt, tm_score
from e2efold.scoring.superposition import superpose
from e2efold.templates.alignment import Query
from e2efold.templates.library import as_known_structure

YEAST_TRNA_PHE = (
    "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA"
)


def hairpin_evidence(template=None):
    sequence, pairs = RnaSequence((HAIRPIN[0],)), BasePairs.from_dot_bracket(HAIRPIN[1])
    query = Query(sequence, pairs.matrix)
    found = (query.align(as_known_structure("t", template)),) if template else ()
    return Evidence(sequence, pairs.matrix, True, (), found)


@torch.no_grad()
def test_padding_changes_nothing():
    network = read_checkpoint(weights_path("compact"))[0].eval()
    features = compact_features(hairpin_evidence(folded(*HAIRPIN)))
    plain, padded = (network(stack([features], length), 2) for length in (30, 41))
    torch.testing.assert_close(padded.atoms[:, :30], plain.atoms, atol=0.01, rtol=0)


def test_where_a_template_lies_changes_nothing():
    model, template = load_model("compact", "cpu"), folded(*HAIRPIN)
    here, there, without = (
        model.estimate(hairpin_evidence(shown)).structure.coordinates
        for shown in (template, tumbled(template), None)
    )
    np.testing.assert_allclose(there, here, atol=0.01)
    errors = [
        1 - lddt(atoms, template.coordinates).overall for atoms in (here, without)
    ]
    assert errors[0] < errors[1]


def test_a_seed_gives_another_estimate_and_leaves_torch_alone():
    model, evidence = load_model("compact", "cpu"), hairpin_evidence()
    state = torch.get_rng_state()
    best, one, again, other, best_again = (
        model.estimate(evidence, seed=seed).restraints.distances.table
        for seed in (None, 1, 1, 2, None)
    )
    assert (one == again).all()
    assert (best == best_again).all()
    assert not np.allclose(one, other)
    assert (torch.get_rng_state() == state).all()


@pytest.mark.parametrize("deviation", [0.3, 1.0, 3.0])
def test_sharp_distograms_give_the_true_lddt(deviation):
    native = folded(*HAIRPIN)
    model = shaken(native, deviation)
    expected = expected_lddt(estimate_of(native, blur=0.03), model).mean()
    true = lddt(model.coordinates, native.coordinates).overall
    assert expected == pytest.approx(true, abs=0.09)


def test_confidence_describes_the_structure_that_it_is_given():
    model = load_model("compact", "cpu")
    estimate = model.estimate(hairpin_evidence())
    atoms = estimate.structure.coordinates.copy()
    atoms[4] += 6
    good = model.assess(estimate, estimate.structure).plddt
    bad = model.assess(estimate, replace(estimate.structure, coordinates=atoms)).plddt
    assert (good - bad).argmax() == 4
    assert good[4] - bad[4] > 20


def test_a_checkpoint_keeps_its_sizes_weights_and_calibration(tmp_path):
    network = new_network(CompactConfig(blocks=1, pair_width=16))
    calibration = Calibration((1.0, 2.0, 3.0, 4.0, 5.0, 6.0), (0.5, 0.25))
    write_checkpoint(network, tmp_path / "own.safetensors", calibration)
    read, stored = read_checkpoint(tmp_path / "own.safetensors")
    assert (read.config, stored) == (network.config, calibration)
    for name, tensor in network.state_dict().items():
        assert (read.state_dict()[name] == tensor.half()).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "later E2EFold"),
        ({"format": "template library"}, "not an E2EFold checkpoint"),
        ({}, "do not fit its header"),
    ],
)
def test_a_wrong_checkpoint_is_refused(tmp_path, change, message):
    with safe_open(weights_path("compact"), "numpy") as file:
        header = json.loads(file.metadata()["e2efold"])
    path = tmp_path / "wrong.safetensors"
    save_file({"x": np.zeros(1)}, path, {"e2efold": json.dumps(header | change)})
    with pytest.raises(InputError, match=message):
        load_model(str(path))


def test_two_strands_make_an_a_form_duplex():
    duplex = e2efold.predict("GACUGAGCUAGC&GCUAGCUCAGUC", templates="none").samples[0]
    assert duplex.pairs.dot_bracket() == "(" * 12 + ")" * 12
    sugars = duplex.structure.coordinates[:, C1]
    pairs = np.stack([sugars[:12], sugars[:11:-1]], axis=1)
    rotation, translation = superpose(pairs[:-1], pairs[1:])
    turn = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]] / 2  # the axis times the sine
    twist = np.degrees(np.arcsin(np.linalg.norm(turn)))
    rise = translation @ turn / np.linalg.norm(turn)  # positive if right-handed
    assert 30 < twist < 35
    assert 2.4 < rise < 3.0
    assert (abs(np.degrees(duplex.structure.torsions()[:, 3]) - 82) < 12).all()


def test_trna_folds_into_an_l_with_no_library():
    sample = e2efold.predict(YEAST_TRNA_PHE, templates="none", minimize=False).samples[
        0
    ]
    assert (18, 55) in sample.pairs.pairs  # G19-C56 holds the D and T loops together
    sugars = sample.structure.coordinates[:, C1]
    arms = sugars[[71, 34]] - sugars[54]
    cosine = arms[0] @ arms[1] / np.linalg.norm(arms, axis=1).prod()
    assert 60 < np.degrees(np.arccos(cosine)) < 110


@pytest.mark.parametrize("target", ["PZ15", "PZ20"])
def test_two_chain_puzzles_are_predicted_as_two_chains(data, target):
    native = next((data / "rna3d" / "test").glob(f"{target}.*"))
    sample = e2efold.predict(native, native=native, templates="none").samples[0]
    chains = sample.structure.sequence.chain_index
    assert chains[-1] == 1
    assert any(chains[i] != chains[j] for i, j in sample.pairs.pairs)
    assert sample.comparison.n_residues == len(chains)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_agrees_with_the_cpu():
    atoms = [
        load_model("compact", device).estimate(hairpin_evidence()).structure.coordinates
        for device in ("cpu", "cuda")
    ]
    assert tm_score(atoms[0][:, C1], atoms[1][:, C1]) > 0.99


def test_bfloat16_changes_the_distances_little(monkeypatch):
    letters, marks = designed(100)
    pairs = BasePairs.from_dot_bracket(marks).matrix
    evidence, means = Evidence(RnaSequence.from_string(letters), pairs, True), []
    for reduced in (False, True):
        monkeypatch.setattr(compact, "reduces_precision", lambda *_, own=reduced: own)
        restraints = load_model("compact", "cpu").estimate(evidence).restraints
        means.append(restraints.distances.chances(C4) @ DISTANCE_CENTRES)
    assert 0 < np.abs(means[1] / means[0] - 1).mean() < 0.01
