"""From pair probabilities to base pairs."""

import numpy as np

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

THRESHOLDS = (0.3, 0.3, 0.3)
"""The probability that a pair needs in the nested layer, then in each pseudoknot."""


def decode(
    probabilities: np.ndarray, thresholds: tuple[float, ...] = THRESHOLDS
) -> BasePairs:
    """The pairs of highest expected accuracy, pseudoknots included.

    As in IPknot (Sato et al. 2011), the structure is a stack of nested layers.
    `probabilities` is symmetric, shape (L, L).
    """
    i, j = np.nonzero(np.triu(probabilities > min(thresholds), 1))
    free = np.ones(len(probabilities), dtype=bool)
    pairs = []
    for threshold in thresholds:
        gains = (probabilities[i, j] - threshold) * (free[i] & free[j])
        layer = best_nested(i, j, gains)
        free[np.array(layer, dtype=int)] = False
        pairs += layer
    return BasePairs.from_pairs(len(probabilities), pairs)


def best_nested(
    i: np.ndarray, j: np.ndarray, gains: np.ndarray
) -> list[tuple[int, int]]:
    """Among the pairs i < j, each shape (n,), the nested set with the largest gain."""
    useful = gains > 0
    bases, ends = np.unique([i[useful], j[useful]], return_inverse=True)
    opened_at: list[list[tuple[int, float]]] = [[] for _ in bases]
    for a, b, gain in zip(*ends.reshape(2, -1).tolist(), gains[useful], strict=True):
        opened_at[a].append((b, float(gain)))

    best = np.zeros((len(bases) + 1, len(bases) + 1))  # over the bases [a, stop)
    for a in reversed(range(len(bases))):
        best[a] = best[a + 1]
        for b, gain in opened_at[a]:
            taken = gain + best[a + 1, b] + best[b + 1, b + 1 :]
            np.maximum(best[a, b + 1 :], taken, out=best[a, b + 1 :])

    pairs, spans = [], [(0, len(bases))]
    while spans:
        a, stop = spans.pop()
        if best[a, stop] == 0:
            continue
        for b, gain in opened_at[a]:
            if b < stop and best[a, stop] == gain + best[a + 1, b] + best[b + 1, stop]:
                pairs.append((int(bases[a]), int(bases[b])))
                spans += [(a + 1, b), (b + 1, stop)]
                break
        else:
            spans.append((a + 1, stop))
    return pairs


def maximum_expected_accuracy(probabilities: np.ndarray) -> BasePairs:
    """The nested structure with the most bases expected right (Do et al. 2006)."""
    unpaired = 1 - probabilities.sum(axis=1)
    i, j = np.nonzero(np.triu(probabilities, 1))
    gains = 2 * probabilities[i, j] - unpaired[i] - unpaired[j]
    return BasePairs.from_pairs(len(probabilities), best_nested(i, j, gains))


def alternatives(
    sequence: RnaSequence, probabilities: np.ndarray, n: int, seed: int = 0
) -> list[BasePairs]:
    """Up to `n` distinct plausible pairings, best first."""
    return [decode(probabilities)][:n]
