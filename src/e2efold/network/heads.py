"""Read-outs from the pair features and the structure module."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn

from e2efold.molecule.interactions import FAMILIES, TURNED
from e2efold.network.kernels import Linear, in_slices

PLDDT_BINS = 50
"""As in the released RhoFold+ checkpoint."""
UNPAIRED_LOGIT = 4.5
"""Twice this makes a family about as rare as it is in an RNA of 100 nt."""


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, hidden), nn.ReLU(), Linear(hidden, outputs))


class PairHead(nn.Module):
    """Logits (B, L, L, outputs * bins) for each pair, from one perceptron an output."""

    def __init__(
        self, width: int, hidden: int, bins: int, *, outputs: int = 1, symmetric: bool
    ) -> None:
        super().__init__()
        self.symmetric = symmetric
        self.widest = max(hidden, outputs * bins)
        self.norm = nn.LayerNorm(width)
        self.project = Linear(width, width)
        self.outputs = nn.ModuleList(
            perceptron(width, hidden, bins) for _ in range(outputs)
        )

    def forward(self, pair: Tensor) -> Tensor:
        pair = self.project(self.norm(pair))
        if self.symmetric:
            pair = (pair + pair.transpose(1, 2)) / 2
        return self._read(pair)

    def of_triangle(self, pair: Tensor) -> Tensor:
        """A symmetric head's logits for the pairs i <= j, as one axis."""
        pair = self.project(self.norm(pair))
        i, j = torch.triu_indices(*pair.shape[1:3], device=pair.device)
        return self._read(pair[:, i, j].lerp_(pair[:, j, i], 0.5))

    def _read(self, pair: Tensor) -> Tensor:
        values = pair.shape[:-1].numel() * self.widest
        return in_slices(self._logits, pair, values=values)

    def _logits(self, pair: Tensor) -> Tensor:
        outputs = cast(Iterable[nn.Sequential], self.outputs)
        logits = [last(first(pair, "relu")) for first, _, last in outputs]
        return logits[0] if len(logits) == 1 else torch.cat(logits, dim=-1)


class FamilyHead(PairHead):
    """Logits (B, L, L, 19): no non-canonical pair, then each of `FAMILIES`.

    Untrained, it sees no such pair.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, 2 * width, 1 + len(FAMILIES), symmetric=False)
        *_, weight, bias = self.parameters()
        nn.init.zeros_(weight)
        nn.init.zeros_(bias)
        nn.init.constant_(bias[:1], UNPAIRED_LOGIT)

    def forward(self, pair: Tensor) -> Tensor:
        logits = super().forward(pair)
        none, *families = logits.transpose(1, 2).unbind(-1)
        return logits + torch.stack([none, *(families[k] for k in TURNED)], dim=-1)


class ResidueHead(nn.Sequential):
    """Logits (B, L, bins) for each residue."""

    def __init__(self, width: int, bins: int) -> None:
        super().__init__(
            nn.LayerNorm(width),
            Linear(width, width),
            nn.ReLU(),
            *perceptron(width, width, bins),
        )


def expected_value(logits: Tensor, upper: float) -> Tensor:
    """The mean of a distribution over equal bins from 0 to `upper`."""
    bins = logits.shape[-1]
    centres = (torch.arange(bins, device=logits.device) + 0.5) * (upper / bins)
    return (logits.float().softmax(-1) * centres).sum(-1)
