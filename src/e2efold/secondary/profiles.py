"""Profile hidden Markov models of RNA families, with their consensus pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

LARGEST_LOG_ODDS = 600.0
"""Keeps sums over alignments within the range of a double."""


@dataclass(frozen=True, eq=False)
class Profile:
    """One family, in M columns."""

    name: str
    letters: np.ndarray
    """Each letter's odds against chance, shape (M, 5)."""
    gaps: np.ndarray
    """The chances to open and to extend an insertion after each column, to open a
    deletion after it, and to extend a deletion past it: shape (4, M)."""
    pairs: np.ndarray
    """Columns that pair, pseudoknots included, shape (n, 2)."""
    pair_frequencies: np.ndarray
    """How often they do, when their letters could, shape (n,)."""

    def __len__(self) -> int:
        return len(self.letters)

    @cached_property
    def jumps(self) -> np.ndarray:
        """The chance that column b is the next one used after column a, (M, M)."""
        _, _, delete, extend = self.gaps.astype(float)
        passed = np.cumsum(np.log(extend))
        jumps = np.diag(1 - delete[:-1], 1)
        a, b = np.triu_indices(len(self), 2)
        skipped = np.exp(np.maximum(passed[b - 2] - passed[a], -50))
        jumps[a, b] = delete[a] * skipped * (1 - extend[b - 1])
        return jumps


class Alignment(NamedTuple):
    """The sum over all local alignments of L residues to a profile.

    Each array, shape (L, M), holds the odds of the partial alignments that have
    residue i in column c (matched) or after it (inserted).
    """

    odds: float
    matched_before: np.ndarray
    inserted_before: np.ndarray
    matched_after: np.ndarray
    inserted_after: np.ndarray
    emissions: np.ndarray

    @property
    def posterior(self) -> np.ndarray:
        """The probability that residue i is in column c, shape (L, M)."""
        return self.matched_before * self.matched_after / self.odds


def align(profile: Profile, emissions: np.ndarray) -> Alignment:
    """Run the forward-backward algorithm on the odds of each match, shape (L, M)."""
    best_case = np.log(np.maximum(emissions.max(axis=0), 1)).sum()
    if best_case > LARGEST_LOG_ODDS:
        emissions = emissions ** (LARGEST_LOG_ODDS / best_case)
    insert, extend = profile.gaps[:2].astype(float)
    go_on, close, jumps = 1 - insert, 1 - extend, profile.jumps
    start = np.full(len(profile), 0.5 / len(profile))
    start[0] = 0.5
    end = start[::-1]

    matched, inserted, after, after_insert = np.zeros((4, *emissions.shape))
    matched[0], after[-1] = start * emissions[0], end
    for i in range(1, len(emissions)):
        leaving = matched[i - 1] * go_on + inserted[i - 1] * close
        matched[i] = (leaving @ jumps + start) * emissions[i]
        inserted[i] = matched[i - 1] * insert + inserted[i - 1] * extend
    for i in reversed(range(1, len(emissions))):
        onward = jumps @ (after[i] * emissions[i])
        after[i - 1] = onward * go_on + after_insert[i] * insert + end
        after_insert[i - 1] = onward * close + after_insert[i] * extend
    odds = float(matched.sum(axis=0) @ end)
    return Alignment(odds, matched, inserted, after, after_insert, emissions)


class ProfileLibrary:
    """Many profiles end to end, shortest first, to be searched in one pass."""

    def __init__(self, profiles: list[Profile]) -> None:
        self.profiles = sorted(profiles, key=len)
        self._lengths = np.array([len(profile) for profile in self.profiles])
        self._ends = np.cumsum(self._lengths)
        letters = np.concatenate([profile.letters for profile in self.profiles])
        self._letters = np.log(letters.T).astype(np.float32, order="C")
        gaps = np.concatenate([profile.gaps for profile in self.profiles], axis=1)
        insert, extend, delete, extend_deletion = gaps
        steps = np.log([insert, extend, 1 - insert - delete + insert * delete, delete])
        steps[:, self._ends - 1] = -LARGEST_LOG_ODDS
        passed = np.log(extend_deletion)
        passed[self._ends - 1] = passed[self._ends - self._lengths] = -LARGEST_LOG_ODDS
        self._steps = np.vstack([steps, np.cumsum(passed)]).astype(np.float32)

    def rank(self, codes: np.ndarray) -> list[tuple[float, Profile]]:
        """Profiles by their best local alignment's score, less those far too long."""
        count = int(np.searchsorted(self._lengths, 2 * len(codes), side="right"))
        if count == 0:
            return []
        columns = self._ends[count - 1]
        insert, extend, go_on, delete, passed = self._steps[:, :columns]
        letters, skip = self._letters[:, :columns], delete - passed
        matched, inserted, best, arriving = np.zeros((4, columns), dtype=np.float32)
        for code in codes:
            deleted = np.maximum.accumulate(matched + skip) + passed
            np.maximum(matched + go_on, inserted - 1, out=arriving)
            np.maximum(arriving[1:], deleted[:-1] - 1, out=arriving[1:])
            inserted = np.maximum(matched + insert, inserted + extend)
            matched[1:] = np.maximum(arriving[:-1], 0) + letters[code, 1:]
            np.maximum(best, matched, out=best)
        scores = np.maximum.reduceat(best, (self._ends - self._lengths)[:count])
        return [(float(scores[k]), self.profiles[k]) for k in np.argsort(-scores)]
