"""Known structures, on their own and aligned to the RNA that is being predicted."""

from dataclasses import dataclass

import numpy as np

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure

GAP = -1
MAX_TEMPLATES = 3
"""How many the network sees at once."""


@dataclass(frozen=True, eq=False)
class KnownStructure:
    """One chain, or several that pair with each other."""

    name: str
    structure: Structure
    pairs: BasePairs

    def __len__(self) -> int:
        return len(self.structure)


@dataclass(frozen=True, eq=False)
class Template(KnownStructure):
    """A known structure, with the residue of it that each query base matches."""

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

    @property
    def closeness(self) -> float:
        """The share of the query that is matched to the same base, from 0 to 1."""
        return self.identity * self.coverage
