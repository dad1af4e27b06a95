"""Which residue of a native each residue of a model stands for.

Strands are matched by sequence, however the files group and order them. Geometry only
chooses among copies, and recognises the very same atoms.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from e2efold.errors import InputError
from e2efold.molecule.structure import Structure
from e2efold.scoring.aligner import MATCH, Aligner, Match, Side, joined
from e2efold.scoring.coincidence import coinciding
from e2efold.scoring.superposition import superpose, superposed_rmsd
from e2efold.scoring.trace import runs, trace_atom

ALIKE = 0.4
"""Of a perfect score, or of identical bases. Unrelated RNAs stay below it."""
CLEAR_OVERLAP = 12, 0.95
"""So many residues, so identical, are no chance, however little of a chain they are."""
MOST = 0.7
"""The share of a strand, or of its bases, that counts as all of it but a few."""
COPY = 0.7
"""Strands that score this share of the best are copies, give or take a mutation."""
SHORTEST_STRAND = 4
"""A shorter piece fits anywhere, so it stays with its neighbours."""
MOST_PIECES = 64
"""A model with more breaks has a poor backbone, not that many strands."""
MOST_STARTS, ROUNDS = 64, 4
"""Of the search among copies, which settles in two or three rounds."""


class Segment(NamedTuple):
    """A run of the model, and the run of the native that it is aligned with."""

    rows: range
    columns: range


def match_residues(model: Structure, native: Structure) -> Match:
    """Pair up strands, then their residues. Unrelated RNAs are refused."""
    match = _Matcher(model, native).best()
    same = model.sequence.codes[match.model] == native.sequence.codes[match.native]
    shorter = min(len(model), chains_of(native, match.native).sum())
    clear = len(same) >= CLEAR_OVERLAP[0] and same.mean() >= CLEAR_OVERLAP[1]
    if not same.any() or (same.sum() < ALIKE * shorter and not clear):
        raise InputError("No chain of the native resembles the model's sequence.")
    return match


def chains_of(structure: Structure, residues: np.ndarray) -> np.ndarray:
    """A mask (L,) of the whole chains to which some residues belong."""
    chain_index = structure.sequence.chain_index
    return np.isin(chain_index, chain_index[residues])


class _Matcher:
    def __init__(self, model: Structure, native: Structure) -> None:
        self.model, self.native, self.align = model, native, Aligner(model, native)
        atom = trace_atom(model, native)
        self.ours, self.theirs = model.coordinates[:, atom], native.coordinates[:, atom]
        self.chains = runs(~model.sequence.linked), runs(~native.sequence.linked)
        self.pieces = _pieces(self.align.model), _pieces(self.align.native)

    def best(self) -> Match:
        shared, whole = self.same_atoms(), min(len(self.model), len(self.native))
        if len(shared.model) == whole and not self.align.mismatches(shared):
            return shared
        match = self.by_sequence()
        # A sequence that is threaded out of register on the same backbone is an error.
        flawless = len(match.model) == whole and not self.align.mismatches(match)
        threaded = len(self.model) == len(self.native) and self.align.mismatches(shared)
        if not len(shared.model) or (flawless and threaded):
            return match
        return self.completed(shared, match)

    def same_atoms(self) -> Match:
        """The residues that coincide, if most do and have the same bases."""
        ids, codes = self.native.residue_ids, self.native.sequence.codes
        best, top = joined([]), (0, 0.0, 0)
        for i, j in coinciding(self.ours, self.theirs):
            same = int((self.model.sequence.codes[i] == codes[j]).sum())
            pairs = zip(i, j, strict=True)
            named = sum(self.model.residue_ids[a] == ids[b] for a, b in pairs)
            match = Match(i, j, MATCH * same)
            rank = same, -self.distance(match), named
            if same >= MOST * len(i) and rank > top:
                best, top = match, rank
        return best

    def completed(self, shared: Match, match: Match) -> Match:
        """Add what has moved, so that nothing is pruned for lying elsewhere."""
        everything = range(len(self.model)), range(len(self.native))
        shared = self.align.extended(shared, *everything)
        rest = [self.align(*segment) for segment in self.tiled(*self.pieces, shared)]
        i, j, score = self.coherent([shared, *rest], sure=shared.model)

        # Stray residues count if their letters and their neighbours' numbers agree.
        a, b = self.align.model, self.align.native
        free = ~np.isin(match.model, i) & ~np.isin(match.native, j)
        x, y = match.model[free], match.native[free]
        k = (np.searchsorted(i, x) - [[1], [0]]).clip(0, len(i) - 1)
        in_step = b.numbers[j[k]] - a.numbers[i[k]] == b.numbers[y] - a.numbers[x]
        stray = (in_step & (b.chains[j[k]] == b.chains[y])).any(axis=0)
        stray &= a.codes[x] == b.codes[y]
        return joined([Match(i, j, score), Match(x[stray], y[stray], 0)])

    def by_sequence(self) -> Match:
        """By chains or, where files hold strands in another order, by their pieces."""
        options = [self.assigned(*self.chains)]
        if self.pieces != self.chains:
            options.append(self.assigned(*self.pieces))
        top = max(options, key=lambda match: match.score)
        level = [m for m in options if m.score > top.score - MATCH]
        return min(level, key=self.distance)

    def assigned(self, ours: list[range], theirs: list[range]) -> Match:
        segments = self.tiled(ours, theirs, joined([]))
        if len(segments) > 1:
            return self.closest_copies(segments, ours, theirs)
        return joined(self.align(*segment) for segment in segments)

    def tiled(
        self, ours: list[range], theirs: list[range], taken: Match
    ) -> list[Segment]:
        """Take the best alignment, then the best of what is left, and so on."""
        segments: list[Segment] = []
        while True:
            left = _left(ours, taken.model), _left(theirs, taken.native)
            found = [
                Segment(rows, columns)
                for (rows, here), (columns, there) in product(*left)
                if not (segments or len(taken.model))
                or self.fills(Segment(rows, columns), min(here, there))
            ]
            if not found:
                return segments
            best = max(found, key=self.rank)
            i, j, _ = self.align(*best)
            if not len(i):
                return segments
            segments.append(best)
            taken = joined([taken, Match(i, j, 0)])

    def fills(self, segment: Segment, length: int) -> bool:
        """Whether it is a strand of this length, and not a loose end that fits."""
        if min(map(len, segment)) < MOST * length:
            return False
        return self.align(*segment).score > ALIKE * MATCH * length

    def rank(self, segment: Segment) -> tuple[int, bool]:
        rows, columns = segment
        ours, theirs = (
            self.model.residue_ids[rows[0]],
            self.native.residue_ids[columns[0]],
        )
        return self.align(rows, columns).score, ours.chain == theirs.chain

    def closest_copies(
        self, segments: list[Segment], ours: list[range], theirs: list[range]
    ) -> Match:
        """Give each strand the copy of its partner that leaves the lowest RMSD."""
        first = [self.align(*segment) for segment in segments]
        rows = _units(ours, [match.model for match in first])
        columns = _units(theirs, [match.native for match in first])
        table = {
            (a, b): self.align(rows[a], columns[b])
            for a, b in product(range(len(rows)), range(len(columns)))
            if (own := [first[k].score for k in (a, b) if k < len(first)])
            and MATCH * min(len(rows[a]), len(columns[b])) >= COPY * max(own)
            and self.align(rows[a], columns[b]).score >= COPY * max(own)
        }
        options = [self.coherent(first)]
        starts = sorted(table, key=lambda edge: -table[edge].score)[:MOST_STARTS]
        tried = set()
        for edge in starts if len(table) > len(first) else ():
            chosen: tuple[tuple[int, int], ...] = (edge,)
            for _ in range(ROUNDS):
                if chosen in tried:
                    break
                tried.add(chosen)
                chosen = self.nearest(table, chosen)
                options.append(self.coherent([table[edge] for edge in chosen]))
        floor = max(len(match.model) for match in options) - SHORTEST_STRAND
        fair = [match for match in options if len(match.model) > floor]
        return min(fair, key=self.distance)

    def nearest(
        self, table: dict[tuple[int, int], Match], chosen: tuple[tuple[int, int], ...]
    ) -> tuple[tuple[int, int], ...]:
        """Superpose the chosen strands, then pair all strands by their distances."""
        i, j, _ = joined(table[edge] for edge in chosen)
        if np.isnan(self.ours[i] + self.theirs[j]).all():
            return chosen
        rotation, translation = superpose(self.ours[i], self.theirs[j])
        moved = self.ours @ rotation.T + translation
        costs = np.full(np.max(list(table), axis=0) + 1, 1e12)
        for edge, (i, j, _) in table.items():
            costs[edge] = np.nansum(np.square(moved[i] - self.theirs[j]))
        if len(chosen) == 1:
            costs[chosen[0]] = -1e12
        pairs = np.transpose(linear_sum_assignment(costs)).tolist()
        return tuple((a, b) for a, b in pairs if (a, b) in table)

    def coherent(self, matches: list[Match], sure: ArrayLike = ()) -> Match:
        """Join them, but never patch one chain together from parts of two copies."""
        i, j, score = joined(matches)
        ours, theirs = self.align.model.chains, self.align.native.chains
        kept = _undivided(ours[i], theirs[j], theirs) & _undivided(
            theirs[j], ours[i], ours
        )
        kept |= np.isin(i, sure)
        return Match(i[kept], j[kept], score * int(kept.sum()) // max(len(i), 1))

    def distance(self, match: Match) -> float:
        """The RMSD as it is shown, so that rounding errors settle no tie."""
        ours, theirs = self.ours[match.model], self.theirs[match.native]
        if np.isnan(ours + theirs).all():
            return np.inf
        return round(superposed_rmsd(ours, theirs), 2)


def _undivided(own: np.ndarray, other: np.ndarray, chains: np.ndarray) -> np.ndarray:
    """Which matches go to a chain's main partner, or to a chain that they use up.

    `own` and `other` are the chains of each match, and `chains` those of all of the
    other structure's residues.
    """
    sizes = np.bincount(chains)
    shared = np.zeros((own.max(initial=0) + 1, len(sizes)), dtype=int)
    np.add.at(shared, (own, other), 1)
    used_up = shared.sum(axis=0) >= MOST * sizes
    return (shared.argmax(axis=1)[own] == other) | used_up[other]


def _pieces(side: Side) -> list[range]:
    """The chains, cut where they are broken."""
    ends = np.diff(side.chains) > 0
    cuts, last = ends.copy(), -1
    for link in np.flatnonzero(side.breaks).tolist():
        room = not ends[link + 1 : link + SHORTEST_STRAND].any()
        room &= link + SHORTEST_STRAND <= len(ends) and link - last >= SHORTEST_STRAND
        if ends[link] or room:
            cuts[link], last = True, link
    return runs(cuts if cuts.sum() < MOST_PIECES else ends)


def _left(whole: list[range], taken: np.ndarray) -> list[tuple[range, int]]:
    """The stretches that are not taken, each with the length of its whole run."""
    free = np.ones(whole[-1].stop, dtype=bool)
    free[taken] = False
    return [
        (run[part.start : part.stop], len(run))
        for run in whole
        for part in runs(np.diff(free[run]))
        if free[run[part.start]]
    ]


def _units(whole: list[range], matched: list[np.ndarray]) -> list[range]:
    """The run of each match, or its span where it shares one; then the spare runs."""
    homes = [next(run for run in whole if int(at[0]) in run) for at in matched]
    units = [
        home if homes.count(home) == 1 else range(at[0], at[-1] + 1)
        for home, at in zip(homes, matched, strict=True)
    ]
    return units + [run for run in whole if run not in homes]
