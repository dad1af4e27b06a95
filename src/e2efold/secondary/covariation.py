"""The pairs that an alignment of homologs supports."""

from collections.abc import Iterator

import numpy as np

from e2efold.molecule.pairs import CAN_PAIR
from e2efold.molecule.sequence import LETTERS, RnaSequence
from e2efold.secondary.decoding import decode
from e2efold.secondary.thermodynamics import as_one_chain, fill_probabilities
from e2efold.secondary.vienna import fold_compound
from e2efold.secondary.windows import WINDOW, in_windows, is_windowed

GAP = "-"
MOST_ROWS, FEWEST_ROWS, RESIDUE_BUDGET = 24, 6, 12_000
"""Time grows with the rows, so a long alignment is folded with fewer."""
LEAST_COVERAGE = 0.6
"""Rows that lack more of the query are fragments, which would seem the most diverse."""
MOST_TRUST = 0.95
"""Below 1, so that no pair from an alignment counts as certain."""
CONSERVED_TRUST = 0.2
"""In a stem that all rows can form, but in which no change is compensated."""
AGREEMENT = (0.7, 0.9)
"""Trust grows from none to full as this share of a stem's pairs hold in the rows."""
WITNESS_DOUBT = 0.5
"""What is left of the doubt in a stem after each compensated change."""
LIKELY_PAIR = 0.4
"""RNAalifold's pairs are examined from this probability."""
SURE_KNOT, SHORTEST_KNOT = 0.6, 3
"""The trust, and the pairs, that a crossing stem needs: a second pass finds some stem
in any leftover bases, so it has to covary."""


def consensus_probabilities(
    sequence: RnaSequence, alignment: tuple[str, ...]
) -> np.ndarray | None:
    """Pair probabilities (L, L) from rows of length L; None if they are all alike."""
    count = np.clip(RESIDUE_BUDGET // len(sequence), FEWEST_ROWS, MOST_ROWS)
    rows = _diverse_rows((sequence.letters, *alignment), count)
    if len(rows) == 1:
        return None
    joined, places = as_one_chain(sequence)
    spaced = np.full((len(rows), len(joined)), "N")
    spaced[:, places] = rows
    if is_windowed(sequence):
        consensus = in_windows(len(joined), lambda part: _fold(spaced[:, part]))
    else:
        consensus = _fold(spaced)[places][:, places]
    consensus *= CAN_PAIR[sequence.codes][:, sequence.codes]
    return consensus


def _diverse_rows(alignment: tuple[str, ...], count: int) -> np.ndarray:
    """The query and the rows farthest from each other, shape (rows, L)."""
    letters = np.array([list(row) for row in alignment])
    known = ~np.isin(letters, [GAP, "N"])
    distances = np.where(known.mean(axis=1) >= LEAST_COVERAGE, 1.0, 0.0)
    chosen = [0]
    while len(chosen) < count:
        differing = (letters != letters[chosen[-1]]) & known & known[chosen[-1]]
        distances = np.minimum(distances, differing.mean(axis=1))
        if distances.max() == 0:
            break
        chosen.append(int(distances.argmax()))
    return letters[chosen]


def _fold(rows: np.ndarray) -> np.ndarray:
    """The consensus stems, as far as each is trusted; then any that cross them."""
    nested = _alifold(rows, np.array([], dtype=int))
    consensus = np.zeros_like(nested)
    for i, j, trust in _stems(nested, rows):
        consensus[i, j] = consensus[j, i] = trust * nested[i, j]
    if rows.shape[1] <= WINDOW // 2:
        leftover = _alifold(rows, np.flatnonzero(consensus.any(axis=1)))
        for i, j, trust in _stems(leftover, rows):
            if len(i) >= SHORTEST_KNOT and trust > SURE_KNOT:
                consensus[i, j] = consensus[j, i] = trust * leftover[i, j]
    return consensus


def _alifold(rows: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    """RNAalifold's pair probabilities, with the `blocked` columns unpaired."""
    compound = fold_compound(["".join(row) for row in rows])
    for base in blocked.tolist():
        compound.hc_add_up(base + 1)
    probabilities = np.zeros((rows.shape[1], rows.shape[1]), dtype=np.float32)
    fill_probabilities(probabilities, compound)
    return probabilities


def _stems(
    probabilities: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Each likely stem's two sides, and how far the rows bear it out, from 0 to 1.

    RNAalifold finds a consensus even among misaligned or unrelated rows. What tells a
    true stem is that both bases of a pair change together, at several places and in
    several rows, and seldom one alone.
    """
    codes = np.vectorize(LETTERS.find)(rows)  # a gap gets -1, which indexes N
    for stem in decode(probabilities, (LIKELY_PAIR,)).stems():
        i, j = np.array(stem).T
        first, second = codes[:, i], codes[:, j]
        pairing, present = CAN_PAIR[first, second], (first >= 0) | (second >= 0)
        changed = (first != first[0]) & (second != second[0]) & pairing
        witnesses = min(changed.any(axis=0).sum(), changed.any(axis=1).sum())
        agreement = np.interp(pairing.sum() / (present.sum() + 1), AGREEMENT, (0, 1))
        doubt = (1 - CONSERVED_TRUST) * WITNESS_DOUBT**witnesses
        yield i, j, float(MOST_TRUST * agreement * (1 - doubt))
