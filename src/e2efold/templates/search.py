"""Ranking the structures of a library as templates for a query."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from Bio.Align import PairwiseAligner

from e2efold.molecule.sequence import CHAIN_SEPARATOR, RnaSequence
from e2efold.molecule.template import GAP, Template
from e2efold.templates.alignment import (
    Query,
    matched_residues,
    residue_classes,
)
from e2efold.templates.library import Library

THREADED = 16
"""How many of the screen's best structures are threaded."""
CLOSE_IDENTITY = 0.8
"""The identity at which our training set is kept apart from the test targets."""
SIMILAR_LENGTH = 0.6
"""The least ratio of two lengths at which identity means kinship. A short RNA matches
some part of a long one by chance."""

_SEQUENCE_ALIGNER = PairwiseAligner(
    mode="global",
    match_score=2,
    mismatch_score=-1,
    open_gap_score=-4,
    extend_gap_score=-1,
    end_gap_score=0,
)


def sequence_identity(a: RnaSequence, b: RnaSequence) -> float:
    """Identical residues in an alignment, as a share of the shorter sequence."""
    matched = matched_residues(_SEQUENCE_ALIGNER, a.codes, b.codes)
    own = matched != GAP
    return (a.codes[own] == b.codes[matched[own]]).sum() / min(len(a), len(b))


@dataclass(frozen=True, eq=False)
class Searcher:
    """A library, indexed for many searches."""

    library: Library

    @cached_property
    def _classes(self) -> list[np.ndarray]:
        letters = "".join(self.library.sequences).replace(CHAIN_SEPARATOR, "")
        spans = self.library.spans
        at = np.concatenate([np.arange(span.stop - span.start) for span in spans])
        codes = RnaSequence((letters,)).codes
        classes = residue_classes(codes, self.library.partners, at).astype(np.int32)
        return [classes[span] for span in spans]

    def search(
        self,
        query: Query,
        count: int,
        *,
        among: Iterable[int] | None = None,
        allowed: Callable[[int], bool] = lambda _: True,
    ) -> dict[int, Template]:
        """The best templates by library index, best first, no two of one sequence.

        `allowed` is asked only about structures that would otherwise be candidates.
        """
        indices = range(len(self.library)) if among is None else among
        ranked = sorted(indices, key=lambda index: -query.screen(self._classes[index]))
        distinct = {self.library.sequences[index]: index for index in reversed(ranked)}
        kept = (i for i in ranked if distinct[self.library.sequences[i]] == i)
        candidates = islice(filter(allowed, kept), THREADED)
        found = {index: query.align(self.library[index]) for index in candidates}
        best = sorted(found, key=lambda index: -found[index].score)[:count]
        return {index: found[index] for index in best if found[index].score > 0}
