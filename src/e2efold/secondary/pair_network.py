"""The network that corrects the algorithms' probability of each candidate pair.

Bases and pairs exchange messages. A base hears from its neighbours in the chain and
from its likely partners; a pair from its two bases and from the pairs stacked on it.

It is written once for two array libraries. PyTorch trains it, and NumPy runs it,
because folding a tRNA takes a fiftieth of the time that importing PyTorch does.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csc_array

from e2efold.secondary.candidates import BASE_FEATURES, PAIR_FEATURES

Array = Any
"""Of NumPy or PyTorch."""

WINDOW = 4
"""A pair sees the probabilities of the pairs this near, at both of its ends."""
WINDOW_CELLS = (2 * WINDOW + 1) ** 2
DILATIONS = (1, 2, 1, 4)
"""The spacing of the neighbours that a base hears, round by round."""
STYLE_FEATURES = 3


@dataclass(frozen=True, eq=False)
class PairGraph:
    """N bases and n candidate pairs, with the operations that the network needs."""

    library: ClassVar[Any] = np

    bases: Array
    """Shape (N, BASE_FEATURES)."""
    i: Array
    j: Array
    pairs: Array
    """Shape (n, PAIR_FEATURES)."""

    @cached_property
    def near(self) -> tuple[Array, Array]:
        """The index of the pair in each cell, and whether there is one, (n, cells)."""
        stride = len(self.bases) + WINDOW
        keys, steps = self.i * stride + self.j, self.library.arange(-WINDOW, WINDOW + 1)
        wanted = (steps[:, None] * stride - steps).reshape(-1, 1) + keys
        found = self.library.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return found.T, (keys[found] == wanted).T

    def linear(self, inputs: Array, weight: Array, bias: Array) -> Array:
        return inputs @ weight.T + bias

    def normalize(self, states: Array) -> Array:
        mean = np.full((states.shape[1], 1), 1 / states.shape[1], dtype=np.float32)
        centred = states - states @ mean
        return centred / np.sqrt((centred * centred) @ mean + 1e-5)

    def activate(self, states: Array) -> Array:
        return states * self.believe(states)

    def believe(self, log_odds: Array) -> Array:
        """Probabilities, through which no gradient flows."""
        return 0.5 + 0.5 * np.tanh(0.5 * log_odds)

    def take(self, states: Array, rows: Array) -> Array:
        return states.take(rows, axis=0)

    def send(self, messages: Array) -> list[Array]:
        """Add up the pairs' rows at their 5' bases, and at their 3' bases."""
        return [incidence @ messages for incidence in self._incidence]

    def pad(self, bases: Array, rows: int) -> Array:
        """Put zeros beyond the ends of the RNA."""
        zeros = np.zeros((rows, bases.shape[1]), dtype=np.float32)
        return np.concatenate([zeros, bases, zeros])

    @cached_property
    def _incidence(self) -> list[csc_array]:
        shape = (len(self.bases), len(self.pairs))
        ones, starts = np.ones(shape[1], dtype=np.float32), np.arange(shape[1] + 1)
        return [csc_array((ones, end, starts), shape) for end in (self.i, self.j)]


def annotation_style(
    completeness: Array, guide: Array = 0.0, predicted: Array = 0.0
) -> list[Array]:
    """Describe how an RNA was annotated, in `STYLE_FEATURES` numbers.

    Consensus structures leave out pairs that only some of a family form. Told how
    complete each label is, the network need not learn that habit: in use, it is asked
    for a nearly complete, published structure.
    """
    return [4 * completeness - 3, guide, predicted]


def layer_sizes(width: int, depth: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of every linear layer, by name."""
    each_round = {
        "from_partners": (2 * width + 2, width),
        "along_chain": (5 * width, width),
        "base_out": (width, width),
        "from_bases": (width, 2 * width),
        "along_helix": (3 * width + WINDOW_CELLS + 3, width),
        "pair_out": (width, width),
        "correction": (width, 1),
    }
    return {
        "embed_base": (BASE_FEATURES + STYLE_FEATURES, width),
        "embed_pair": (PAIR_FEATURES, width),
        **{
            f"{name}_{k}": size
            for k in range(depth)
            for name, size in each_round.items()
        },
    }


def pair_log_odds(
    weights: Mapping[str, Array], graph: PairGraph, style: Array
) -> list[Array]:
    """Each pair's log-odds after each round, (n,). `style` has a row for each base."""
    start = _Round(weights, graph, None)
    bases = start.apply("embed_base", graph.bases, style)
    pairs = start.apply("embed_pair", graph.pairs)
    log_odds = [graph.pairs[:, 0]]
    for number in range(sum(name.startswith("correction") for name in weights) // 2):
        step, belief = _Round(weights, graph, number), graph.believe(log_odds[-1])
        bases, pairs = step.update(bases, pairs, belief[:, None])
        log_odds.append(log_odds[0] + step.apply("correction", pairs)[:, 0])
    return log_odds[1:]


@dataclass(frozen=True)
class _Round:
    weights: Mapping[str, Array]
    graph: PairGraph
    number: int | None

    def apply(self, layer: str, *inputs: Array) -> Array:
        name = layer if self.number is None else f"{layer}_{self.number}"
        joined = self._join(*inputs) if len(inputs) > 1 else inputs[0]
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.graph.linear(joined, weight, bias)

    def update(self, bases: Array, pairs: Array, belief: Array) -> tuple[Array, Array]:
        """The new states, (N, width) and (n, width), given beliefs of shape (n, 1)."""
        graph, width = self.graph, pairs.shape[1]
        seen = graph.normalize(pairs)
        received = graph.send(self._join(seen * belief, belief))
        heard = graph.normalize(bases) + self.apply("from_partners", *received)
        around = self.apply("along_chain", *self._neighbours(heard))
        bases = bases + self.apply("base_out", graph.activate(around))

        near, present = graph.near
        stacked = [WINDOW_CELLS // 2 + side * (2 * WINDOW + 2) for side in (-1, 1)]
        mixed = self.apply(
            "along_helix",
            seen,
            *(graph.take(seen, near[:, k]) * present[:, k, None] for k in stacked),
            belief[:, 0][near] * present,
            *self._rivalry(belief),
        )
        ends = self.apply("from_bases", graph.normalize(bases))
        mixed = mixed + graph.take(ends[:, :width], graph.i)
        mixed = mixed + graph.take(ends[:, width:], graph.j)
        return bases, pairs + self.apply("pair_out", graph.activate(mixed))

    def _neighbours(self, bases: Array) -> list[Array]:
        """Each base and two on either side, so that a linear layer convolves."""
        dilation = DILATIONS[(self.number or 0) % len(DILATIONS)]
        padded = self.graph.pad(bases, 2 * dilation)
        return [padded[k * dilation :][: len(bases)] for k in range(5)]

    def _rivalry(self, belief: Array) -> list[Array]:
        """Other claims on a pair's two bases, and the brackets left open inside it."""
        graph = self.graph
        opening, closing = graph.send(belief)
        taken, depth = opening + closing, (opening - closing)[:, 0].cumsum(0)
        unbalanced = graph.library.arcsinh(depth[graph.j - 1] - depth[graph.i])
        return [taken[graph.i] - belief, taken[graph.j] - belief, unbalanced[:, None]]

    def _join(self, *columns: Array) -> Array:
        return self.graph.library.concatenate(columns, 1)
