"""The released network's input: an alignment as tokens."""

from collections.abc import Sequence

import numpy as np

from e2efold.molecule.sequence import BASES

ALIGNMENT_LETTERS = "AUGC-"
OTHER_TOKEN = 3
FIRST_LETTER_TOKEN = 4
ALIGNMENT_TOKENS = 17
"""The size of the release's tables. No letter has a token above 8."""
MASK_TOKEN = ALIGNMENT_TOKENS - 1
"""Hides a letter of the alignment in training."""
BASE_TOKENS = [FIRST_LETTER_TOKEN + ALIGNMENT_LETTERS.index(base) for base in BASES]
"""By base code. The language model has its own alphabet, in the order of `BASES`."""
MAX_ROWS = 128


def tokenize(rows: Sequence[str]) -> np.ndarray:
    """Upper-case rows of one length as tokens, shape (K, L)."""
    table = np.full(256, OTHER_TOKEN)
    letters = list(ALIGNMENT_LETTERS.encode())
    table[letters] = FIRST_LETTER_TOKEN + np.arange(len(letters))
    return table[np.array([list(row.encode()) for row in rows])]
