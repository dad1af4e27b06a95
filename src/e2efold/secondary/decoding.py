"""From pair probabilities to base pairs."""

import numpy as np

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.scoring.metrics import pair_scores

LAYERS = 3
"""The nested structure, and two levels of pseudoknot."""
THRESHOLD_SHARE, LOWEST_THRESHOLD = 0.55, 0.15
"""Theory gives a share of one half (see `decode`); these were chosen on validation
RNAs."""
LONE_KNOT = 0.5
"""The probability that a crossing pair needs if none is stacked on it."""

RAREST_ALTERNATIVE = 0.01
"""Rarer pairs take no part in other pairings."""
STEM_NOISE = 2.0
"""The spread of the random change in a stem's log-weight."""
LEAST_UNPAIRED = 0.02
"""Even a base that is surely paired keeps this chance to come free."""
DRAWS = 12
"""For each pairing wanted, since many draws repeat one another."""
DRAWN_THRESHOLDS = (0.35, 0.6)
"""For a draw's nested pairs, and for its pseudoknots, which noise makes too readily."""
DISTINCT_F1 = 0.9
"""Two pairings that agree better than this count as one."""


def decode(
    probabilities: np.ndarray, thresholds: tuple[float, ...] | None = None
) -> BasePairs:
    """The pairs of highest expected F1, from symmetric probabilities, shape (L, L).

    As in IPknot (Sato et al. 2011), the structure is a stack of nested layers, each
    with the probability that its pairs need. By default that follows the confidence
    in the whole: a pair is worth adding if its probability is above half the F1.
    """
    if thresholds is None:
        typical = np.vdot(probabilities, probabilities) / (probabilities.sum() + 1e-9)
        thresholds = (max(THRESHOLD_SHARE * float(typical), LOWEST_THRESHOLD),) * LAYERS
    i, j = np.nonzero(np.triu(probabilities > min(thresholds), 1))
    return _decode(len(probabilities), i, j, probabilities[i, j], thresholds)


def expected_f1(pairs: BasePairs, probabilities: np.ndarray) -> float:
    """The F1 score to expect of `pairs` if the probabilities are right."""
    expected_pairs = float(probabilities.sum()) / 2
    if not pairs.pairs:
        return float(np.exp(-expected_pairs))
    right = float(probabilities[tuple(pairs.indices.T)].sum())
    return 2 * right / (len(pairs.pairs) + expected_pairs)


def alternatives(
    sequence: RnaSequence, probabilities: np.ndarray, n: int, seed: int = 0
) -> list[BasePairs]:
    """Up to `n` plausible pairings, best first, each unlike those before it.

    Each stem's weight is changed at random, and the bases choose again.
    """
    i, j = np.nonzero(np.triu(probabilities > RAREST_ALTERNATIVE, 1))
    order = np.lexsort((i, i + j))
    i, j = i[order], j[order]
    stem = np.cumsum((np.diff(i, prepend=-2) != 1) | (np.diff(j, prepend=0) != -1))
    unpaired = np.maximum(1 - probabilities.sum(axis=1), LEAST_UNPAIRED)
    random, drawn = np.random.default_rng(seed), []
    for _ in range(DRAWS * (n - 1)):
        noise = random.normal(0, STEM_NOISE, len(i) + 1)[stem]
        weights = probabilities[i, j] * np.exp(noise)
        total = unpaired + np.bincount(np.r_[i, j], np.tile(weights, 2), len(sequence))
        shares = weights / np.sqrt(total[i] * total[j])
        stems = _decode(len(sequence), i, j, shares, DRAWN_THRESHOLDS).stems()
        kept = (pair for stem in stems if len(stem) > 1 for pair in stem)
        drawn.append(BasePairs.from_pairs(len(sequence), kept))

    chosen = [decode(probabilities)]
    for pairs in sorted(drawn, key=lambda pairs: -expected_f1(pairs, probabilities)):
        if pairs.pairs and all(pair_scores(pairs, c).f1 < DISTINCT_F1 for c in chosen):
            chosen.append(pairs)
    return chosen[:n]


def _decode(
    length: int,
    i: np.ndarray,
    j: np.ndarray,
    probabilities: np.ndarray,
    thresholds: tuple[float, ...],
) -> BasePairs:
    free = np.ones(length, dtype=bool)
    pairs: list[tuple[int, int]] = []
    for threshold in thresholds:
        layer = best_nested(i, j, (probabilities - threshold) * (free[i] & free[j]))
        if not layer:
            break
        if pairs:
            layer = _without_lone_guesses(layer, i, j, probabilities)
        free[np.array(layer, dtype=int)] = False
        pairs += layer
    return BasePairs.from_pairs(length, pairs)


def _without_lone_guesses(
    pairs: list[tuple[int, int]],
    i: np.ndarray,
    j: np.ndarray,
    probabilities: np.ndarray,
) -> list[tuple[int, int]]:
    likely = probabilities > LONE_KNOT
    kept = set(zip(i[likely].tolist(), j[likely].tolist(), strict=True))
    kept |= {(a + step, b - step) for a, b in pairs for step in (-1, 1)}
    return [pair for pair in pairs if pair in kept]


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
