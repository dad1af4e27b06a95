"""Hairpin loops that pair with each other."""

import numpy as np
import pytest

from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.fold import debfold

KISS = {(10 + k, 45 - k) for k in range(6)}


def fold(first="AAGGAGGCA", second="AAGCCUCCA", **evidence):
    letters = f"GGCAGCUC{first}GAGCUGCCAAAAACCGUAGCG{second}CGCUACGG"
    return debfold(RnaSequence.from_string(letters), **evidence)


def test_complementary_loops_kiss():
    result = fold()
    assert set(result.pairs.pairs) >= KISS
    assert result.probabilities.sum(axis=1).max() < 1.001


def test_loops_that_match_over_fewer_than_six_bases_stay_apart():
    assert not KISS & set(fold(second="AAGCAACCA").pairs.pairs)


@pytest.mark.parametrize(
    "evidence",
    [
        {"constraints": "." * 10 + "x" * 6 + "." * 39},
        {"shape": np.r_[np.zeros(8), np.full(9, 2.0), np.zeros(38)]},
    ],
)
def test_evidence_overrules_a_kiss(evidence):
    assert not KISS & set(fold(**evidence).pairs.pairs)
