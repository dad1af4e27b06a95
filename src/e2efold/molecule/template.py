"""A known structure, aligned to the RNA that is being predicted."""

from dataclasses import dataclass

import numpy as np

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure

GAP = -1


@dataclass(frozen=True, eq=False)
class Template:
    """A structure and its base pairs, with the residue that each query base matches."""

    name: str
    structure: Structure
    pairs: BasePairs
    matched: np.ndarray
    """For each query residue an index into `structure`, or `GAP`. Shape (L,)."""
    identity: float
    """The share of matched residues that have the query's base, from 0 to 1."""
    score: float
    """The alignment's score for each query residue."""

    @property
    def coverage(self) -> float:
        """The share of the query that is matched, from 0 to 1."""
        return float(np.mean(self.matched != GAP))
