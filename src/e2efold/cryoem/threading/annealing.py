"""Finding good threads: belief propagation while cooling, then recombination.

Along a chain the forward-backward algorithm is exact. Pairs, restraints, and the rule
that a place holds one residue join residues that are far apart, so they act as fields.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from e2efold.cryoem.threading.score import UNPLACED, Score
from e2efold.cryoem.threading.ties import Ties
from e2efold.cryoem.threading.walk import Walk
from e2efold.molecule.restraints import OUTSIDE

RUNS = 4
FIRST_COOLING, RECOOLING = np.linspace(0.4, 1.0, 13), np.linspace(0.55, 1.0, 5)
FROZEN, DOUBTING = 1.3, np.full(4, 0.4)
"""Inverse temperatures: of each sweep, of reading off a thread, and of loosening it."""
NOISE = 0.6
"""In nats, on every residue at every sighting. It makes the runs independent."""
DAMPING = 0.6
"""The share of a belief that a sweep replaces. With more, stems swap to and fro."""
BLOCK, EXCLUSION = 8, 0.95
"""Residues more than a block apart keep each other from a place, almost wholly."""
PRICE_RISE = 0.5
"""Of a place, with the log of how many residues claim it."""
GENERATIONS, KEPT, STRETCH = 2, 0.6, 20
"""Later runs start from the best thread, keeping this share of its stretches."""
RIVALS = 12
"""With restraints, the registers that best meet them are cooled again."""
BROKEN, FURTHEST_SLIDE = 1.0, 11
"""A restraint that costs an end so many nats is tried up to a helical turn away."""


class Annealer:
    """Works on arrays (L, n, B): by residue, sighting and run."""

    def __init__(self, score: Score, random: np.random.Generator) -> None:
        self.score, self.walk, self.random = score, Walk.of(score), random
        ends = np.cumsum([0, *map(len, score.sequence.chains)])
        self.chains = [slice(a, b) for a, b in pairwise(ends)]
        length = len(score.sequence)
        self.blocks = np.concatenate(
            [np.arange(c.start, c.stop, BLOCK) for c in self.chains]
        )
        self.block_of = np.searchsorted(self.blocks, np.arange(length), "right") - 1
        chain = score.sequence.chain_index[self.blocks]
        index = np.arange(len(self.blocks))
        self.far = (
            (abs(index[:, None] - index) > 1) | (chain[:, None] != chain)
        ).astype(np.float32)
        self.pool = csr_array(
            (np.ones(length, np.float32), (self.block_of, np.arange(length)))
        )

    def threads(self, beliefs: np.ndarray, coldness: np.ndarray) -> np.ndarray:
        """Cool runs from their first beliefs to threads (B, L)."""
        noise = self.random.standard_normal(beliefs.shape, np.float32) * NOISE
        noise += self.score.residues[..., None]
        prices = np.zeros(beliefs.shape[1:], np.float32)
        for cold in coldness:
            # One chain after another, or two equal chains would move as one.
            for chain in self.chains:
                weights = self._weights(chain, beliefs, noise, prices, cold)
                beliefs[chain] *= 1 - DAMPING
                beliefs[chain] += DAMPING * self.walk.marginals(weights, cold)
            taken = self.score.overlaps @ beliefs.sum(0)
            prices = (prices + PRICE_RISE * np.log(taken + 1e-3)).clip(0)
        own, paths = self.score.residues[..., None], []
        for chain in self.chains:
            paths.append(
                self.walk.paths(
                    self._weights(chain, beliefs, own, prices, FROZEN), FROZEN
                )
            )
            beliefs[chain] = self.beliefs(paths[-1])
        return np.hstack(paths)

    def doubts(self, thread: np.ndarray) -> np.ndarray:
        """The chance of each place (L, n) when a thread is warmed again."""
        beliefs, own = self.beliefs(thread[None]), self.score.residues[..., None]
        for cold in DOUBTING:
            for chain in self.chains:
                weights = self._weights(chain, beliefs, own, 0.0, cold)
                beliefs[chain] += DAMPING * (
                    self.walk.marginals(weights, cold) - beliefs[chain]
                )
        return beliefs[..., 0]

    def _weights(
        self,
        chain: slice,
        beliefs: np.ndarray,
        own: np.ndarray,
        prices: np.ndarray | float,
        coldness: float,
    ) -> np.ndarray:
        """Of one chain's residues at each sighting, given the beliefs about all."""
        length, shape = len(beliefs), beliefs.shape
        partners = _across(self.score.sightings.pairs, beliefs).reshape(length, -1)
        field = ((self.score.affinity[chain] - 1) @ partners).reshape(-1, *shape[1:])
        np.maximum(field, -0.95, out=field)
        np.log1p(field, out=field)
        pooled = (self.pool @ beliefs.reshape(length, -1)).reshape(-1, *shape[1:])
        rivals = np.tensordot(self.far, _across(self.score.overlaps, pooled), 1)
        room = np.log1p(-EXCLUSION * rivals.clip(0, 1)) - prices
        room += self.score.contacts @ pooled.sum(0)
        field += room[self.block_of[chain]]
        field += own[chain]
        if self.score.ties:
            self.score.ties.add_field(field, chain, beliefs)
        field *= np.float32(coldness)
        return np.exp(field.clip(-25, 25, out=field), out=field)

    def beliefs(self, threads: np.ndarray) -> np.ndarray:
        """Certainty of threads (B, L)."""
        beliefs = np.zeros(
            (threads.shape[1], len(self.score.sightings), len(threads)), np.float32
        )
        run, residue = np.nonzero(threads != UNPLACED)
        beliefs[residue, threads[run, residue], run] = 1
        return beliefs


def _across(matrix: csr_array, beliefs: np.ndarray) -> np.ndarray:
    return np.stack([matrix @ own for own in beliefs])


def search(
    score: Score, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best thread (L,), those of the independent runs (B, L), and its `doubts`."""
    annealer, length = Annealer(score, random), len(score.sequence)
    blank = annealer.beliefs(np.full((RUNS, length), UNPLACED))
    runs = annealer.threads(blank, FIRST_COOLING)
    found = list(runs)
    if score.ties:  # a run meets them by the nearest way, which is often a false gap
        untied = Annealer(replace(score, ties=None), random)
        found += list(untied.threads(np.zeros_like(blank), FIRST_COOLING))
    best, *others = sorted((slid(score, one) for one in found), key=score, reverse=True)
    best = recombined(score, best, others)
    best = _bred(annealer, best)
    if score.ties:
        best = _bred(annealer, _reregistered(annealer, score.ties, best))
    best = untangled(score, best)
    return best, runs, annealer.doubts(best)


def _bred(annealer: Annealer, best: np.ndarray) -> np.ndarray:
    """Cool again from parts of the best thread, and take what the runs do better."""
    score, random, length = annealer.score, annealer.random, len(best)
    for _ in range(GENERATIONS):
        stretches = (np.arange(length) + random.integers(STRETCH)) // STRETCH
        kept = random.random((RUNS, stretches[-1] + 1))[:, stretches] < KEPT
        starts = annealer.beliefs(np.where(kept, best, UNPLACED))
        others = list(annealer.threads(starts, RECOOLING))
        best = slid(score, recombined(score, best, others))
    return best


def _reregistered(annealer: Annealer, ties: Ties, best: np.ndarray) -> np.ndarray:
    """Another register may need other sightings, at its ends and gaps."""
    score, ends = annealer.score, ties.ranges.residues
    rivals = np.unique(list(_other_registers(score, best)), axis=0)
    costs = np.array(
        [ties.shares(one, score.sequence.chain_index).sum() for one in rivals]
    )
    costs += BROKEN * (rivals[:, ends[ends != OUTSIDE]] == UNPLACED).sum(1)
    starts = annealer.beliefs(rivals[np.argsort(costs)[:RIVALS]])
    grown = annealer.threads(starts, RECOOLING[-2:])
    return max([best, *(slid(score, one) for one in grown)], key=score)


def slid(score: Score, thread: np.ndarray) -> np.ndarray:
    """Try other registers for each chain, and each placed run that fails a restraint.

    Beliefs cannot find those, since both ends of a restraint have to move at once. A
    chain that meets them all may still do so by a false gap.
    """
    if score.ties is None:
        return thread
    chains, ends = score.sequence.chain_index, score.ties.ranges.residues
    runs = np.append(0, np.cumsum(np.diff(thread != UNPLACED) | ~score.sequence.linked))
    for parts in (chains, runs):
        failing = score.ties.shares(thread, chains) > BROKEN
        failing |= np.isin(np.arange(len(thread)), ends) & (thread == UNPLACED)
        for part in np.unique(parts[failing | (parts is chains)]):
            own = np.flatnonzero((parts == part) & (thread != UNPLACED))
            thread = max([thread, *_registers(thread, own, chains)], key=score)
    return thread


def _other_registers(score: Score, thread: np.ndarray) -> Iterator[np.ndarray]:
    """The thread, and each chain's other registers."""
    yield thread
    chains = score.sequence.chain_index
    for chain in np.unique(chains):
        own = np.flatnonzero((chains == chain) & (thread != UNPLACED))
        yield from _registers(thread, own, chains)


def _registers(
    thread: np.ndarray, own: np.ndarray, chains: np.ndarray
) -> Iterator[np.ndarray]:
    """The sightings of the residues `own` under others, also with their gaps closed."""
    if not len(own):
        return
    chain = np.flatnonzero(chains == chains[own[0]])
    for layout in np.unique([own, own[0] + np.arange(len(own))], axis=0):
        for shift in range(-FURTHEST_SLIDE, FURTHEST_SLIDE + 1):
            rival, within = thread.copy(), np.isin(layout + shift, chain)
            rival[own], rival[layout[within] + shift] = UNPLACED, thread[own[within]]
            yield rival


def untangled(score: Score, thread: np.ndarray) -> np.ndarray:
    """Unplace the worse of any two residues that cannot both lie where they do."""
    while (conflicts := score.conflicts(thread)).any():
        shares = np.convolve(score.shares(thread), np.ones(3))[1:-1]
        thread = thread.copy()
        thread[np.where(conflicts > 0, shares, np.inf).argmin()] = UNPLACED
    return thread


def recombined(score: Score, best: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """Take from each other thread the parts that raise the score."""
    value = score(best)
    for other in others:
        for part in _differences(score, best, other):
            child = np.where(part, other, best)
            if (own := score(child)) > value:
                best, value = child, own
    return best


def _differences(
    score: Score, first: np.ndarray, second: np.ndarray
) -> Iterator[np.ndarray]:
    """Masks (L,) of where threads differ: interlocking groups, then each stretch."""
    differs, length = first != second, len(first)
    runs = (
        np.cumsum(differs & ~np.append(False, differs[:-1] & score.sequence.linked))
        * differs
    )
    both = np.concatenate([first, second])
    ends = [
        score.links(both, matrix)[:2]
        for matrix in (score.overlaps, score.sightings.pairs)
    ]
    i, j = runs[np.hstack(ends) % length]
    i, j = i[(i > 0) & (j > 0)], j[(i > 0) & (j > 0)]
    _, groups = connected_components(
        coo_array((np.ones(len(i)), (i, j)), (runs.max() + 1,) * 2), directed=False
    )
    sizes = np.bincount(groups)
    for group in np.flatnonzero(sizes > 1):
        yield groups[runs] == group
    for run in range(1, runs.max() + 1):
        yield runs == run
