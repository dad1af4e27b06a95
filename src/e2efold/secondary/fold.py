"""DEBFold: from a sequence, and any evidence, to base pairs."""

from dataclasses import dataclass

import numpy as np

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.decoding import decode
from e2efold.secondary.thermodynamics import FoldingProblem, ensemble_probabilities


@dataclass(frozen=True, eq=False)
class SecondaryStructure:
    """Predicted base pairs, and how likely each is."""

    sequence: RnaSequence
    pairs: BasePairs
    probabilities: np.ndarray
    """Of every possible pair: symmetric, shape (L, L)."""
    notes: tuple[str, ...] = ()

    @property
    def dot_bracket(self) -> str:
        """With `&` between chains."""
        return self.sequence.split(self.pairs.dot_bracket())


def debfold(
    sequence: RnaSequence,
    *,
    shape: np.ndarray | None = None,
    alignment: tuple[str, ...] = (),
    constraints: str | None = None,
) -> SecondaryStructure:
    """Predict the secondary structure of one RNA or complex."""
    probabilities = pair_probabilities(
        sequence, shape=shape, alignment=alignment, constraints=constraints
    )
    return SecondaryStructure(sequence, decode(probabilities), probabilities)


def pair_probabilities(
    sequence: RnaSequence,
    *,
    shape: np.ndarray | None = None,
    alignment: tuple[str, ...] = (),
    constraints: str | None = None,
) -> np.ndarray:
    """How likely each pair is: symmetric, shape (L, L), rows summing to at most 1."""
    return ensemble_probabilities(FoldingProblem(sequence, shape)).mean(axis=0)
