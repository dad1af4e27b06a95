"""Folding takes cubic time, so a long chain is folded in overlapping windows."""

from collections.abc import Callable

import numpy as np

from e2efold.molecule.sequence import RnaSequence

LONGEST_WHOLE = 1600
"""Enough for a small ribosomal subunit's RNA."""
WINDOW = 1000
"""Windows overlap by half, so every pair within 500 nt lies whole in one."""


def is_windowed(sequence: RnaSequence) -> bool:
    """Several chains never are, as they may pair at any distance."""
    return len(sequence) > LONGEST_WHOLE and len(sequence.chains) == 1


def in_windows(length: int, fold: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Average the probabilities, (..., WINDOW, WINDOW), that `fold` gives each window.

    A window counts least near its edges, where bases miss their true partners.
    """
    count = -(-2 * (length - WINDOW) // WINDOW) + 1
    starts = np.linspace(0, length - WINDOW, count).round().astype(int)
    inset = (
        np.minimum(np.arange(WINDOW), np.arange(WINDOW)[::-1]).astype(np.float32) + 1
    )
    weight = np.minimum(inset[:, None], inset)
    parts = [slice(start, start + WINDOW) for start in starts]
    folds = [fold(part) for part in parts]
    total = np.zeros((*folds[0].shape[:-2], length, length), dtype=np.float32)
    weights = np.full((length, length), 1e-6, dtype=np.float32)
    for part, probabilities in zip(parts, folds, strict=True):
        total[..., part, part] += weight * probabilities
        weights[part, part] += weight
    total /= weights
    return one_partner_each(total)


def one_partner_each(probabilities: np.ndarray) -> np.ndarray:
    """Scale symmetric matrices, in place, so that no row adds up to more than 1."""
    excess = np.maximum(probabilities.sum(axis=-1), 1)
    probabilities /= np.maximum(excess[..., None], excess[..., None, :])
    return probabilities
