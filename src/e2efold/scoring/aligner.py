"""Align a run of one structure's residues with a run of another's.

Sequence decides. Gaps are nearly free where a chain is broken, and residue numbers
settle the ties that are left.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from e2efold.molecule.sequence import LETTERS, UNKNOWN
from e2efold.molecule.structure import Structure
from e2efold.scoring.trace import breaks, out_of_reach, residue_numbers

MATCH, MISMATCH = 2000, -1000
"""Unrelated RNAs, alike at one base in four, then lose score as they grow."""
SAME_NUMBER = 1
"""So small that it only settles ties."""
GAP_OPEN, GAP_EXTEND = 5000, 500
"""In an unbroken chain a gap must gain more than a point mutation loses."""
GAP_AT_BREAK = 100
"""Where the chain is broken but its numbers go on. Where they skip, a gap is free."""
MOSTLY_BY_NUMBER = 0.7
"""The share of an alignment that one shift must explain for numbers to be trusted."""


class Match(NamedTuple):
    """Matched residues, as indices (n,) into each structure."""

    model: np.ndarray
    native: np.ndarray
    score: int


def joined(matches: Iterable[Match]) -> Match:
    """One match, in the model's order."""
    nothing = np.zeros(0, dtype=int)
    models, natives, scores = zip(Match(nothing, nothing, 0), *matches, strict=True)
    i, j = np.concatenate(models), np.concatenate(natives)
    return Match(np.sort(i), j[np.argsort(i)], sum(scores))


class Side:
    """What aligning needs to know of one structure."""

    def __init__(self, structure: Structure) -> None:
        self.codes, self.chains = (
            structure.sequence.codes,
            structure.sequence.chain_index,
        )
        self.numbers, self.breaks = residue_numbers(structure), breaks(structure)
        self.insertions = [residue.insertion for residue in structure.residue_ids]
        steps = np.diff(self.numbers)
        # Unmodelled residues may have had insertion codes, which skip no number.
        lettered = np.array([bool(code) for code in self.insertions])
        skipped = (steps > 1) | lettered[1:] | lettered[:-1]
        self.gap_costs = np.select(
            [self.breaks & skipped, out_of_reach(structure)],
            [0, GAP_AT_BREAK],
            GAP_OPEN,
        )
        self.unnumbered_breaks = self.breaks & ~skipped

    def costs(self, run: range) -> tuple[np.ndarray, np.ndarray]:
        """Of opening and extending a gap before each residue, and after the last."""
        opening = np.r_[0, self.gap_costs[run[:-1]], 0]
        return opening, np.where(opening == GAP_OPEN, GAP_EXTEND, 0)


class Aligner:
    """Aligns runs of a model with runs of a native, each pair of runs once."""

    def __init__(self, model: Structure, native: Structure) -> None:
        self.model, self.native = Side(model), Side(native)
        self._known: dict[tuple[range, range], Match] = {}

    def __call__(self, rows: range, columns: range) -> Match:
        if (rows, columns) not in self._known:
            self._known[rows, columns] = self._align(rows, columns)
        return self._known[rows, columns]

    def mismatches(self, match: Match) -> int:
        """How many matched residues have unlike bases."""
        ours, theirs = self.model.codes[match.model], self.native.codes[match.native]
        return int((ours != theirs).sum())

    def extended(self, match: Match, rows: range, columns: range) -> Match:
        """Go on from matched residues for as long as both chains do, unbroken.

        A mutation at the end of a stretch would otherwise fall into the gap.
        """
        partner = dict(zip(match.model.tolist(), match.native.tolist(), strict=True))
        taken = set(partner.values())
        for step, link in ((1, -1), (-1, 0)):
            for i, j in list(partner.items()):
                while (
                    (i := i + step) in rows
                    and (j := j + step) in columns
                    and not (i in partner or j in taken)
                    and not (
                        self.model.breaks[i + link] or self.native.breaks[j + link]
                    )
                ):
                    partner[i] = j
                    taken.add(j)
        here, there = np.array(sorted(partner.items()), dtype=int).reshape(-1, 2).T
        return Match(here, there, match.score)

    def _align(self, rows: range, columns: range) -> Match:
        a, b = self.model, self.native
        if np.array_equal(a.codes[rows], b.codes[columns]):
            score = (MATCH + SAME_NUMBER) * len(rows)
            match = Match(np.array(rows), np.array(columns), score)
        elif len(rows) <= len(columns):
            match = _gotoh(a, rows, b, columns)
        else:
            j, i, score = _gotoh(b, columns, a, rows)
            match = Match(i, j, score)
        return self._by_number(self.extended(match, rows, columns), rows, columns)

    def _by_number(self, match: Match, rows: range, columns: range) -> Match:
        """Follow the numbers, if they tell of every break and do as well as letters.

        Letters alone would match what one structure lacks with a similar stretch
        beside it that the other lacks.
        """
        a, b = self.model, self.native
        untold = a.unnumbered_breaks[rows[:-1]], b.unnumbered_breaks[columns[:-1]]
        if not len(match.model) or any(map(np.any, untold)):
            return match
        shift = _commonest(b.numbers[match.native] - a.numbers[match.model])
        theirs = {(b.numbers[j] - shift, b.insertions[j]): j for j in columns}
        found = np.array(
            [theirs.get((a.numbers[i], a.insertions[i]), -1) for i in rows]
        )
        other = Match(np.array(rows)[found >= 0], found[found >= 0], match.score)
        agreed = (found[match.model - rows.start] == match.native).mean()
        if agreed < MOSTLY_BY_NUMBER or (np.diff(other.native) < 1).any():
            return match
        gain = self.mismatches(match) - self.mismatches(other)
        if gain > 0 and len(other.model) >= len(match.model):
            return other
        whole = len(self.extended(other, rows, columns).model) == len(other.model)
        return other if whole and gain >= 0 else match


def _gotoh(a: Side, rows: range, b: Side, columns: range) -> Match:
    """With free ends and affine gaps (Gotoh 1982), one row of the table at a time."""
    gains = _gains(a, rows, b, columns)
    (open_a, extend_a), (open_b, extend_b) = a.costs(rows), b.costs(columns)

    best = np.zeros((len(rows) + 1, len(columns) + 1), dtype=np.int32)
    skipping = np.full(len(columns) + 1, -GAP_OPEN)
    steps = np.arange(len(columns) + 1)
    for i in range(1, len(rows) + 1):
        skipping = np.maximum(skipping, best[i - 1] - open_b) - extend_b
        row = skipping.copy()
        row[1:] = np.maximum(row[1:], best[i - 1, :-1] + gains[i - 1])
        ramp = steps * extend_a[i]
        best[i] = np.maximum(row, np.maximum.accumulate(row + ramp) - ramp - open_a[i])

    i, j, pairs = len(rows), len(columns), []
    while i and j:
        if best[i, j] == best[i - 1, j - 1] + gains[i - 1, j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
            continue
        across = best[i, :j] - open_a[i] - extend_a[i] * np.arange(j, 0, -1)
        down = best[:i, j] - open_b[j] - extend_b[j] * np.arange(i, 0, -1)
        if across.max() >= down.max():
            j = int(across.argmax())
        else:
            i = int(down.argmax())
    here, there = np.array(pairs[::-1], dtype=int).reshape(-1, 2).T
    return Match(rows.start + here, columns.start + there, int(best[-1, -1]))


def _gains(a: Side, rows: range, b: Side, columns: range) -> np.ndarray:
    """The score of matching each row with each column."""
    ours, theirs = a.codes[rows][:, None], b.codes[columns]
    same = ours == theirs
    gains = np.where(same, np.int16(MATCH), np.int16(MISMATCH))
    gains[(ours == LETTERS.index(UNKNOWN)) | (theirs == LETTERS.index(UNKNOWN))] = 0

    # The two numberings may differ by a constant: take the one that explains most.
    here, there = a.numbers[rows].astype(np.int32), b.numbers[columns].astype(np.int32)
    shifts = there - here[:, None]
    if same.any():
        gains[shifts == _commonest(shifts[same])] += SAME_NUMBER
    return gains


def _commonest(shifts: np.ndarray) -> int:
    """The one nearest to zero, of several."""
    values, counts = np.unique(shifts, return_counts=True)
    likeliest = values[counts == counts.max()]
    return int(likeliest[np.abs(likeliest).argmin()])
