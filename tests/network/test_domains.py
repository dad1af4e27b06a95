"""Cutting a long RNA into domains, and stitching their estimates together."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import designed

from e2efold.molecule.nucleotides import C1
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.restraints import OUTSIDE, Ranges
from e2efold.molecule.sequence import RnaSequence
from e2efold.network.compact import domains as cutting
from e2efold.network.compact import model as compact
from e2efold.network.compact.domains import SIZE, domains
from e2efold.network.interface import Evidence
from e2efold.network.models import load_model
from e2efold.refine.build import build
from e2efold.scoring.base_pairs import find_base_pairs


def evidence_of(letters, marks):
    pairs = BasePairs.from_dot_bracket(marks)
    return Evidence(RnaSequence.from_string(letters), pairs.matrix, True), pairs


@pytest.mark.parametrize(
    "rna",
    [
        *(designed(length, seed) for seed, length in enumerate([151, 260, 700])),
        ("A" * 300, "." * 300),
        ("&".join(["GGGAAACCC"] * 20), "(((...)))" * 20),
        ("G" * 120 + "&" + "C" * 120, "(" * 120 + ")" * 120),
    ],
)
def test_domains_are_true_parts_that_hold_every_residue_and_pair(rna):
    evidence, pairs = evidence_of(*rna)
    parts, met = domains(evidence, pairs), np.zeros((pairs.length,) * 2, bool)
    for part in parts:
        own, block = part.evidence, np.ix_(part.residues, part.residues)
        assert len(part.residues) <= SIZE
        assert (
            own.sequence.codes[part.places] == evidence.sequence.codes[part.residues]
        ).all()
        assert own.pair_probabilities.sum() == pairs.matrix[block].sum()
        met[block] = True
    assert met.diagonal().all()
    assert met[tuple(pairs.indices.T)].all()
    assert sum(len(part.residues) for part in parts) < 4 * pairs.length


def test_a_domain_is_told_the_ranges_that_it_holds():
    evidence, pairs = evidence_of(*designed(260))
    ends = np.array([[3, 9], [3, 130]])
    ranges = Ranges((), ends, np.full((2, 2), C1), np.full((2, 2, 3), np.nan))
    for part in domains(replace(evidence, ranges=ranges), pairs):
        place = dict(zip(part.residues, part.places, strict=True))
        expected = [[place.get(end, OUTSIDE) for end in both] for both in ends]
        assert part.evidence.ranges.residues.tolist() == expected


def test_domains_alone_give_a_whole_model(monkeypatch):
    monkeypatch.setattr(cutting, "SIZE", 44)
    monkeypatch.setattr(compact, "LONGEST_UNCUT", 50)
    monkeypatch.setattr(compact, "LONGEST_WHOLE", 50)
    letters, marks = designed(70)
    evidence, pairs = evidence_of(letters + "&GGCGAAAGCC", marks + "(((....)))")
    estimate = load_model("compact", "cpu").estimate(evidence)
    np.testing.assert_allclose(
        np.exp(estimate.restraints.distances.table).sum(-1), 1, atol=1e-3
    )
    assert set(pairs.pairs) <= set(
        find_base_pairs(build(estimate, minimize=False)).pairs
    )
