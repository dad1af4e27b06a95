"""The losses of DEBFold's two networks, and the loop that lowers either."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.utils.rnn import pad_sequence

from e2efold.molecule.sequence import BASES
from e2efold.secondary.pair_network import annotation_style
from e2efold.training.secondary.network import PairBatch

Encoded = dict[str, Tensor]
"""What `dataset.encode` gives, on the device."""

PAIRED_WEIGHT = 1.8
"""The paper's weight on paired bases."""
WARM_UP = 0.03
"""The share of the steps over which the learning rate rises from zero."""


@dataclass(frozen=True)
class Recipe:
    """How one network is trained."""

    width: int = 48
    depth: int = 6
    steps: int = 2500
    batch: int = 96
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    dropout: float = 0.1
    hidden_bases: float = 0.1
    """The share of letters hidden, against learning families by heart."""
    completeness_noise: float = 0.0
    """Blurs `annotation_style`, which hints at whether the algorithms are right."""
    family_weights: tuple[float, ...] = (0.15, 0.7, 1.0, 2.0)
    """How often a family is drawn, for each of `dataset.KINDS`."""
    seed: int = 0


Loss = Callable[[nn.Module, list[Encoded], Recipe], Tensor]


def pair_loss(network: nn.Module, batch: list[Encoded], recipe: Recipe) -> Tensor:
    """Cross-entropy over the candidates, after every round. Each RNA counts alike."""
    bases, indices, pairs = _columns(batch, "bases", "indices", "pairs")
    graph = PairBatch.join(bases, indices, pairs, recipe.dropout)
    formed, styles = _columns(batch, "formed", "style")
    letters = graph.bases[:, : len(BASES)]
    letters *= torch.rand_like(graph.present) >= recipe.hidden_bases
    completeness, guide, predicted = torch.stack(styles).float().unbind(1)
    blurred = completeness + recipe.completeness_noise * torch.randn_like(completeness)
    style = torch.stack(annotation_style(blurred, guide, predicted), dim=1)
    log_odds = network(graph, style)

    lengths = torch.zeros(len(batch), device=letters.device)
    lengths.index_add_(0, graph.rna, graph.present[:, 0])
    weights = 1 / lengths[graph.rna[graph.i]] / len(batch)
    targets = torch.cat(formed).float().expand_as(log_odds)
    rounds = cross_entropy(log_odds, targets, reduction="none") @ weights
    return rounds[-1] + rounds.mean()


def base_loss(network: nn.Module, batch: list[Encoded], recipe: Recipe) -> Tensor:
    """The paper's weighted cross-entropy over bases."""
    votes, paired = (
        pad_sequence(column, batch_first=True).float()
        for column in _columns(batch, "votes", "paired")
    )
    weights = votes.amax(dim=2) * (1 + (PAIRED_WEIGHT - 1) * paired)
    total = cross_entropy(network(votes), paired, weights, reduction="sum")
    return total / weights.sum()


def make_optimizer(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """AdamW. `descend` sets its learning rate."""
    return torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay)


def descend(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    loss: Loss,
    data: list[Encoded],
    chances: np.ndarray,
    recipe: Recipe,
    first_step: int = 0,
) -> Iterator[tuple[int, Tensor]]:
    """Train, yielding the count of steps done and the last loss.

    Each step seeds itself, so a resumed run ends as an unbroken one does.
    """
    for step in range(first_step, recipe.steps):
        random = np.random.default_rng([recipe.seed, step])
        torch.manual_seed(int(random.integers(2**31)))
        warm_up = min(1, (step + 1) / (WARM_UP * recipe.steps))
        decay = (1 + math.cos(math.pi * step / recipe.steps)) / 2
        for group in optimizer.param_groups:
            group["lr"] = recipe.learning_rate * warm_up * decay
        drawn = random.choice(len(chances), recipe.batch, p=chances / chances.sum())
        value = loss(network.train(), [data[k] for k in drawn], recipe)
        optimizer.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        yield step + 1, value.detach()


def _columns(batch: list[Encoded], *names: str) -> list[list[Tensor]]:
    return [[example[name] for example in batch] for name in names]
