"""The paper's six algorithms, as the same algorithms run on ViennaRNA."""

import numpy as np

from e2efold.molecule.pairs import UNPAIRED, BasePairs
from e2efold.molecule.sequence import BASES, LETTERS
from e2efold.secondary.decoding import decode, maximum_expected_accuracy
from e2efold.secondary.thermodynamics import FoldingProblem, minimum_energy_pairs
from e2efold.secondary.vienna import PARAMETER_SETS

VOTE_FEATURES = len(BASES) + 6
IPKNOT_THRESHOLDS = (1 / 3, 1 / 5)
"""1 / (gamma + 1) for a gamma of 2 and of 4. The paper's network was trained on it."""


def minimum_energy_folds(problem: FoldingProblem) -> list[BasePairs]:
    """The two that need no probabilities: Turner's and Andronescu's minima."""
    return [minimum_energy_pairs(problem, name) for name in PARAMETER_SETS[:2]]


def algorithm_votes(
    codes: np.ndarray, ensembles: np.ndarray, minima: list[BasePairs]
) -> np.ndarray:
    """The base, one-hot, then whether each algorithm pairs it: (L, VOTE_FEATURES)."""
    turner, _, langdon = ensembles
    mean = ensembles.mean(axis=0)
    folds = [
        *minima,
        maximum_expected_accuracy(mean),
        decode(langdon, (0.5,)),  # the centroid
        probknot(turner),
        decode(mean, IPKNOT_THRESHOLDS),
    ]
    one_hot = np.eye(len(LETTERS))[codes, : len(BASES)]
    votes = [fold.partners != UNPAIRED for fold in folds]
    return np.column_stack([one_hot, *votes]).astype(np.float32)


def probknot(probabilities: np.ndarray, shortest_stem: int = 3) -> BasePairs:
    """Pair bases that are each other's likeliest partner (Bellaousov, Mathews 2010)."""
    best, bases = probabilities.argmax(axis=1), np.arange(len(probabilities))
    mutual = (best[best] == bases) & (probabilities[bases, best] > 0)
    stems = BasePairs.from_partners(np.where(mutual, best, UNPAIRED)).stems()
    kept = (pair for stem in stems if len(stem) >= shortest_stem for pair in stem)
    return BasePairs.from_pairs(len(bases), kept)
