from itertools import pairwise, product

import numpy as np
import pytest
import torch

from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.base_network import BaseNetwork
from e2efold.secondary.candidates import crossing, find_candidates
from e2efold.secondary.pair_network import PairGraph, pair_log_odds
from e2efold.secondary.profiles import Profile, align
from e2efold.secondary.thermodynamics import FoldingProblem, ensemble_probabilities
from e2efold.secondary.votes import VOTE_FEATURES
from e2efold.training.secondary.network import PairBatch, PairNetwork

KNOTTED = "GGCGCAGUGGGCUAGCGCCACUCAAAAGGCCCAU"


def candidates(text):
    sequence = RnaSequence((text,))
    ensembles = ensemble_probabilities(FoldingProblem(sequence))
    return find_candidates(sequence.codes, ensembles)


def batch_of(rnas):
    names = ("base_features", "pairs", "pair_features")
    return PairBatch.join(*([torch.tensor(getattr(c, n)) for c in rnas] for n in names))


def test_candidates_hold_both_stems_of_a_pseudoknot():
    found = set(map(tuple, candidates(KNOTTED).pairs.tolist()))
    assert {(k, 18 - k) for k in range(5)} | {
        (7 + k, 32 - k) for k in range(6)
    } <= found


def test_crossing_counts_what_crosses():
    upper = np.triu(np.random.default_rng(0).random((12, 12)), 1)
    i, j = np.triu_indices(12, 1)
    expected = [
        upper[:a, a + 1 : b].sum() + upper[a + 1 : b, b + 1 :].sum()
        for a, b in zip(i, j, strict=True)
    ]
    np.testing.assert_allclose(crossing(upper + upper.T, i, j), expected, atol=1e-4)


def test_an_untrained_network_returns_the_thermodynamic_odds():
    batch = batch_of([candidates(KNOTTED)])
    log_odds = PairNetwork(8, 2)(batch, torch.zeros(1, 3))
    assert torch.equal(log_odds[-1], batch.pairs[:, 0])


def test_numpy_on_each_rna_equals_torch_on_a_batch():
    torch.manual_seed(0)
    network = PairNetwork(16, 4)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    rnas = [candidates(text) for text in (KNOTTED, "GGGAAACCC", KNOTTED[::-1] * 2)]
    styles = torch.rand(3, 3)
    together = network(batch_of(rnas), styles)[-1].detach().numpy()

    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    apart = [
        pair_log_odds(
            weights,
            PairGraph(rna.base_features, *rna.pairs.T, rna.pair_features),
            np.tile(style, (len(rna.base_features), 1)),
        )[-1]
        for rna, style in zip(rnas, styles.numpy(), strict=True)
    ]
    np.testing.assert_allclose(np.concatenate(apart), together, atol=1e-4)


def test_padding_does_not_change_the_papers_network():
    torch.manual_seed(0)
    network, votes = BaseNetwork().eval(), torch.rand(1, 21, VOTE_FEATURES).round()
    votes[..., 0] = 1
    padded = torch.nn.functional.pad(votes, (0, 0, 0, 15))
    torch.testing.assert_close(network(padded)[:, :21], network(votes))


def test_forward_backward_sums_over_every_alignment():
    """Enumerate the ways to put 4 residues in 4 columns, or between them."""
    random = np.random.default_rng(0)
    gaps, emissions = random.uniform(0.1, 0.6, (4, 4)), random.uniform(0.2, 3, (4, 4))
    profile = Profile("toy", np.ones((4, 5)), gaps, np.empty((0, 2), int), np.empty(0))
    insert, extend = gaps[:2]
    edge = np.array([0.5, 0.125, 0.125, 0.125])
    total, posterior = 0.0, np.zeros((4, 4))
    for columns in product([None, 0, 1, 2, 3], repeat=4):
        path = [(i, c) for i, c in enumerate(columns) if c is not None]
        if not path:
            continue
        odds = edge[path[0][1]] * edge[::-1][path[-1][1]]
        odds *= np.prod([emissions[step] for step in path])
        for (i, a), (j, b) in pairwise(path):
            inserted = insert[a] * extend[a] ** (j - i - 2) * (1 - extend[a])
            odds *= profile.jumps[a, b] * (inserted if j > i + 1 else 1 - insert[a])
        total += odds
        posterior[tuple(np.array(path).T)] += odds
    found = align(profile, emissions)
    assert found.odds == pytest.approx(total)
    np.testing.assert_allclose(found.posterior, posterior / total)
