"""Which residue of a native each residue of a model stands for.

Sequence decides. Gaps are nearly free where a chain is broken, and residue numbers
settle the ties that are left.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from e2efold.errors import InputError
from e2efold.molecule.nucleotides import C3
from e2efold.molecule.sequence import LETTERS, UNKNOWN
from e2efold.molecule.structure import Structure
from e2efold.scoring.superposition import superposed_rmsd

MATCH, MISMATCH, SAME_NUMBER = 2000, -1000, 1
GAP_OPEN, GAP_EXTEND, GAP_AT_BREAK = 5000, 500, 100
LONGEST_STEP = 9.0
"""From one C3' to the next in an unbroken chain, in Å."""
LARGEST_TABLE = 30_000_000
"""Complexes are also aligned end to end, up to this product of their lengths."""


class Match(NamedTuple):
    """Matched residues, as indices (n,) into each structure."""

    model: np.ndarray
    native: np.ndarray
    score: int


def match_residues(model: Structure, native: Structure) -> Match:
    """Pair up chains, then their residues. Unrelated RNAs are refused."""
    match = _match_chains(model, native)
    if len(model.sequence.chains) != len(native.sequence.chains) and (
        len(model) * len(native) <= LARGEST_TABLE
    ):
        # One of them may hold two strands as a single chain.
        joined = _align(model, np.arange(len(model)), native, np.arange(len(native)))
        if joined.score > 1.1 * match.score + 2 * MATCH:
            match = joined

    same = model.sequence.codes[match.model] == native.sequence.codes[match.native]
    shorter = min(len(model), chains_of(native, match.native).sum())
    clear_overlap = len(same) >= 12 and same.mean() >= 0.95
    if not same.any() or (same.sum() < 0.4 * shorter and not clear_overlap):
        raise InputError("No chain of the native resembles the model's sequence.")
    return match


def chains_of(structure: Structure, residues: np.ndarray) -> np.ndarray:
    """A mask (L,) of the whole chains to which some residues belong."""
    chain_index = structure.sequence.chain_index
    return np.isin(chain_index, chain_index[residues])


def _match_chains(model: Structure, native: Structure) -> Match:
    ours, theirs = _chain_members(model), _chain_members(native)
    matches = {
        (a, b): _align(model, ours[a], native, theirs[b])
        for a, b in product(range(len(ours)), range(len(theirs)))
    }

    def rank(chains: tuple[int, int]) -> tuple[int, bool]:
        a, b = ours[chains[0]][0], theirs[chains[1]][0]
        same_name = model.residue_ids[a].chain == native.residue_ids[b].chain
        return -matches[chains].score, not same_name

    partner: dict[int, int] = {}
    for a, b in sorted(matches, key=rank):
        alike = matches[a, b].score > 0.4 * MATCH * min(len(ours[a]), len(theirs[b]))
        if not partner or (alike and a not in partner and b not in partner.values()):
            partner[a] = b
    if len(partner) > 1:
        partner = _closest_copies(model, native, matches, partner)
    return _joined(matches, partner)


def _closest_copies(
    model: Structure,
    native: Structure,
    matches: dict[tuple[int, int], Match],
    partner: dict[int, int],
) -> dict[int, int]:
    """Exchange copies of a chain for as long as that lowers the complex's RMSD."""

    def distance(choice: dict[int, int]) -> float:
        i, j, _ = _joined(matches, choice)
        mobile, fixed = model.coordinates[i, C3], native.coordinates[j, C3]
        return superposed_rmsd(mobile, fixed) if len(i) else np.inf

    floor = {a: 0.8 * matches[a, b].score for a, b in partner.items()}
    while True:
        exchanges = [
            {c: partner[a] if d == b else d for c, d in partner.items()} | {a: b}
            for a, b in matches
            if a in partner
        ]
        fair = [
            choice
            for choice in exchanges
            if all(matches[a, b].score >= floor[a] for a, b in choice.items())
        ]
        best = min(fair, key=distance, default=partner)
        if not distance(best) < distance(partner) - 0.01:
            return partner
        partner = best


def _joined(matches: dict[tuple[int, int], Match], partner: dict[int, int]) -> Match:
    i, j, scores = zip(
        *(matches[pair] for pair in sorted(partner.items())), strict=True
    )
    return Match(np.concatenate(i), np.concatenate(j), sum(scores))


def _chain_members(structure: Structure) -> list[np.ndarray]:
    starts = np.flatnonzero(~structure.sequence.linked) + 1
    return np.split(np.arange(len(structure)), starts)


def _align(a: Structure, rows: np.ndarray, b: Structure, columns: np.ndarray) -> Match:
    """Align two runs of residues (Gotoh 1982), one row of the table at a time."""
    if np.array_equal(a.sequence.codes[rows], b.sequence.codes[columns]):
        return Match(rows, columns, (MATCH + SAME_NUMBER) * len(rows))
    gains = _gains(a, rows, b, columns)
    open_a, extend_a = _gap_costs(a, rows)
    open_b, extend_b = _gap_costs(b, columns)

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
    return Match(rows[here], columns[there], int(best[-1, -1]))


def _gains(
    a: Structure, rows: np.ndarray, b: Structure, columns: np.ndarray
) -> np.ndarray:
    """The score of matching each row with each column."""
    ours, theirs = a.sequence.codes[rows, None], b.sequence.codes[columns]
    same = ours == theirs
    gains = np.where(same, np.int16(MATCH), np.int16(MISMATCH))
    gains[(ours == LETTERS.index(UNKNOWN)) | (theirs == LETTERS.index(UNKNOWN))] = 0

    # The two numberings may differ by a constant: take the one that explains most.
    shifts = _numbers(b)[columns] - _numbers(a)[rows, None]
    if same.any():
        values, counts = np.unique(shifts[same], return_counts=True)
        likeliest = values[counts == counts.max()]
        gains[shifts == likeliest[np.abs(likeliest).argmin()]] += SAME_NUMBER
    return gains


def _gap_costs(structure: Structure, run: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of opening and extending a gap before each residue of a run, and after all."""
    steps = np.linalg.norm(np.diff(structure.coordinates[:, C3], axis=0), axis=-1)
    skipped, open_ = np.diff(_numbers(structure)) > 1, ~structure.bonded
    parted = ~structure.sequence.linked | (open_ & (steps > LONGEST_STEP))
    costs = np.select([open_ & skipped, parted], [0, GAP_AT_BREAK], GAP_OPEN)
    opening = np.r_[0, costs[run[:-1]], 0]
    return opening, np.where(opening == GAP_OPEN, GAP_EXTEND, 0)


def _numbers(structure: Structure) -> np.ndarray:
    return np.array([r.number for r in structure.residue_ids], dtype=np.int32)
