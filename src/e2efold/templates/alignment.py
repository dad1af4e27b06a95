"""Aligning an RNA to a known structure, by its bases and by how they can pair.

A first alignment matches bases and pairing states. Threading then rewards each pair
of the template that falls on complementary bases, and aligns again. So a fold is
recognised even where the query's predicted pairs are wrong.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from Bio.Align import PairwiseAligner

from e2efold.molecule.pairs import CAN_PAIR, UNPAIRED
from e2efold.molecule.sequence import LETTERS, UNKNOWN, RnaSequence
from e2efold.molecule.template import GAP, KnownStructure, Template

FREE, OPENS, CLOSES = STATES = range(3)

# Chosen for the TM-score of copied templates on the training set.
SAME_BASE = np.array([1.4, 0.8, 0.8])
SAME_RING = np.array([-0.3, -0.1, -0.1])
OTHER_BASE = np.array([-0.9, -0.3, -0.3])
STATE_SCORES = np.array([[0.3, -0.4, -0.4], [-0.4, 0.7, -0.8], [-0.4, -0.8, 0.7]])
GAP_OPENING, GAP_EXTENSION = -5.0, -0.5
COMPLEMENTARY, MISPAIRED, PREDICTED = 0.65, -1.2, 0.6
"""For each base of a template's pair. `PREDICTED` is added in proportion."""
THREADING_ROUNDS = 2
"""At most. Each is a whole alignment, and they stop once nothing moves."""
MARGIN = 30
"""How far beyond the first alignment threading looks, in residues."""


def residue_classes(
    codes: np.ndarray, partners: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Base and pairing state in one number, for residues at the positions `at`."""
    states = np.select([partners == UNPAIRED, partners > at], [FREE, OPENS], CLOSES)
    return codes * len(STATES) + states


def _base_scores() -> np.ndarray:
    """By the query's base, the template's base and its state, shape (5, 5, 3)."""
    codes = np.arange(len(LETTERS))
    same = (codes[:, None] == codes)[..., None]
    same_ring = (codes[:, None] % 2 == codes % 2)[..., None]
    scores = np.where(same, SAME_BASE, np.where(same_ring, SAME_RING, OTHER_BASE))
    scores[LETTERS.index(UNKNOWN)] = scores[:, LETTERS.index(UNKNOWN)] = 0
    return scores


def _aligner(scores: np.ndarray) -> PairwiseAligner:
    """A local aligner of the row numbers of `scores` to its column numbers."""
    square = np.zeros((max(scores.shape),) * 2)
    square[: scores.shape[0], : scores.shape[1]] = scores
    return PairwiseAligner(
        mode="local",
        substitution_matrix=square,
        open_gap_score=GAP_OPENING,
        extend_gap_score=GAP_EXTENSION,
    )


def matched_residues(
    aligner: PairwiseAligner, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """For each item of `a`, the index in `b` that it aligns to, or `GAP`."""
    matched = np.full(len(a), GAP)
    if best := next(iter(aligner.align(a.astype(np.int32), b.astype(np.int32))), None):
        for (start, end), (other, _) in zip(*best.aligned, strict=True):
            matched[start:end] = np.arange(other, other + end - start)
    return matched


@dataclass(frozen=True, eq=False)
class Query:
    """An RNA with its pair probabilities (L, L), ready to be aligned to many others."""

    sequence: RnaSequence
    probabilities: np.ndarray

    @cached_property
    def _profile(self) -> np.ndarray:
        """Each residue's score against each of the `residue_classes`, shape (L, 15)."""
        opens = np.triu(self.probabilities).sum(axis=1)
        closes = np.tril(self.probabilities).sum(axis=1)
        states = np.column_stack([1 - opens - closes, opens, closes]) @ STATE_SCORES
        scores = _base_scores()[self.sequence.codes] + states[:, None]
        return scores.reshape(len(scores), -1)

    @cached_property
    def _profile_aligner(self) -> PairwiseAligner:
        return _aligner(self._profile)

    @cached_property
    def _residues(self) -> np.ndarray:
        return np.arange(len(self.sequence), dtype=np.int32)

    @cached_property
    def _pair_scores(self) -> np.ndarray:
        codes = self.sequence.codes
        possible = np.where(CAN_PAIR[codes[:, None], codes], COMPLEMENTARY, MISPAIRED)
        return possible + PREDICTED * np.sqrt(self.probabilities.clip(0))

    def screen(self, classes: np.ndarray) -> float:
        """The score of the first alignment alone, for int32 `residue_classes`."""
        return self._profile_aligner.score(self._residues, classes)

    def align(self, known: KnownStructure) -> Template:
        """The best alignment that threading finds."""
        codes, partners = known.structure.sequence.codes, known.pairs.partners
        classes = residue_classes(codes, partners, np.arange(len(known)))
        tried = [matched_residues(self._profile_aligner, self._residues, classes)]
        for _ in range(THREADING_ROUNDS if (tried[0] != GAP).any() else 0):
            tried.append(self._threaded(tried[-1], classes, partners))
            if (tried[-1] == tried[-2]).all() or (tried[-1] == GAP).all():
                break
        scores = [self._score(matched, classes, partners) for matched in tried]
        return self.template(known, tried[int(np.argmax(scores))], max(scores))

    def template(
        self, known: KnownStructure, matched: np.ndarray, score: float
    ) -> Template:
        own = matched != GAP
        same = self.sequence.codes[own] == known.structure.sequence.codes[matched[own]]
        identity = same.sum() / max(own.sum(), 1)
        return Template(
            known.name,
            known.structure,
            known.pairs,
            matched,
            identity,
            score / len(own),
        )

    def _threaded(
        self, matched: np.ndarray, classes: np.ndarray, partners: np.ndarray
    ) -> np.ndarray:
        """Align again, as if each template base's partner stayed where it is."""
        hit = matched[matched != GAP]
        start = max(hit[0] - MARGIN, 0)
        window = slice(start, hit[-1] + 1 + MARGIN)
        across = _inverse(matched, len(classes))[partners[window]]
        scores = self._profile[:, classes[window]]
        scores += np.where(across != GAP, 2 * self._pair_scores[:, across], 0)
        columns = np.arange(scores.shape[1])
        again = matched_residues(_aligner(scores), self._residues, columns)
        return np.where(again != GAP, again + start, GAP)

    def _score(
        self, matched: np.ndarray, classes: np.ndarray, partners: np.ndarray
    ) -> float:
        own = np.flatnonzero(matched != GAP)
        across = _inverse(matched, len(classes))[partners[matched[own]]]
        gaps = np.r_[np.diff(own), np.diff(matched[own])] - 1
        return float(
            self._profile[own, classes[matched[own]]].sum()
            + self._pair_scores[own, across][across != GAP].sum()
            + (GAP_OPENING + GAP_EXTENSION * (gaps[gaps > 0] - 1)).sum()
        )


def _inverse(matched: np.ndarray, length: int) -> np.ndarray:
    """The query residue of each template residue. A last `GAP` serves `UNPAIRED`."""
    inverse = np.full(length + 1, GAP)
    inverse[matched[matched != GAP]] = np.flatnonzero(matched != GAP)
    return inverse
