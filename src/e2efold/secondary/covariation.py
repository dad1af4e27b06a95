"""The pairs that an alignment of homologs supports."""

import numpy as np
import RNA

from e2efold.molecule.pairs import CAN_PAIR
from e2efold.molecule.sequence import LETTERS, RnaSequence
from e2efold.secondary.decoding import decode
from e2efold.secondary.thermodynamics import as_one_chain, fill_probabilities
from e2efold.secondary.windows import WINDOW, in_windows, is_windowed

GAP = "-"
MOST_ROWS, FEWEST_ROWS, RESIDUE_BUDGET = 24, 6, 12_000
"""Time grows with the rows, so a long alignment is folded with fewer."""
LEAST_COVERAGE = 0.6
TRUST, HALF_TRUST = 0.95, 0.15
"""In the consensus at best, and the summed divergence of rows that earns half of it."""
KNOT_COVARIATION, KNOT_AGREEMENT = 0.12, 0.8
"""What a crossing stem needs: compensating changes, and rows that can form it."""


def consensus_probabilities(
    sequence: RnaSequence, alignment: tuple[str, ...]
) -> np.ndarray | None:
    """Pair probabilities (L, L) from rows of length L; None if they are all alike."""
    count = np.clip(RESIDUE_BUDGET // len(sequence), FEWEST_ROWS, MOST_ROWS)
    rows, divergence = _diverse_rows((sequence.letters, *alignment), count)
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
    consensus *= TRUST * divergence / (divergence + HALF_TRUST)
    return consensus


def _diverse_rows(alignment: tuple[str, ...], count: int) -> tuple[np.ndarray, float]:
    """The query and the rows farthest from each other, and their summed distances."""
    letters = np.array([list(row) for row in alignment])
    known = ~np.isin(letters, [GAP, "N"])
    distances = np.where(known.mean(axis=1) >= LEAST_COVERAGE, 1.0, 0.0)
    chosen, divergence = [0], 0.0
    while len(chosen) < count:
        differing = (letters != letters[chosen[-1]]) & known & known[chosen[-1]]
        distances = np.minimum(distances, differing.mean(axis=1))
        if distances.max() == 0:
            break
        chosen.append(int(distances.argmax()))
        divergence += float(distances.max())
    return letters[chosen], divergence


def _fold(rows: np.ndarray) -> np.ndarray:
    """Fold, then fold what is left, keeping from that only the stems that covary."""
    consensus = _alifold(rows, np.array([], dtype=int))
    if rows.shape[1] <= WINDOW // 2:
        leftover = _alifold(rows, np.flatnonzero(consensus.sum(axis=1) > 0.5))
        for stem in decode(leftover, (0.5,)).stems():
            i, j = np.array(stem).T
            if len(stem) >= 3 and _covaries(rows[:, i], rows[:, j]):
                consensus[[*i, *j]] = consensus[:, [*i, *j]] = 0
                consensus[i, j] = consensus[j, i] = leftover[i, j]
    return consensus


def _alifold(rows: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    """RNAalifold with RIBOSUM scores, as Bernhart et al. (2008) weigh them."""
    details = RNA.md(ribo=1, cv_fact=0.6, nc_fact=0.5)
    compound = RNA.fold_compound(["".join(row) for row in rows], details)
    for base in blocked.tolist():
        compound.hc_add_up(base + 1)
    probabilities = np.zeros((rows.shape[1], rows.shape[1]), dtype=np.float32)
    fill_probabilities(probabilities, compound)
    return probabilities


def _covaries(first: np.ndarray, second: np.ndarray) -> bool:
    """Judge a stem from the letters on its two sides, each shape (rows, pairs)."""
    code = np.vectorize(LETTERS.find)  # a gap gets -1, which indexes N
    pairing = CAN_PAIR[code(first), code(second)]
    both_differ = (first[:, None] != first) & (second[:, None] != second)
    compensating = both_differ & pairing[:, None] & pairing
    return pairing.mean() > KNOT_AGREEMENT and compensating.mean() > KNOT_COVARIATION
