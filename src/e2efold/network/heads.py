"""Read-outs from the pair features and the structure module."""

import torch
from torch import Tensor, nn

from e2efold.network.kernels import Linear, in_slices

PLDDT_BINS = 50
"""As in the released RhoFold+ checkpoint."""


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
        values = pair.shape[:-1].numel() * self.widest
        return in_slices(self._logits, pair, values=values)

    def _logits(self, pair: Tensor) -> Tensor:
        return torch.cat([output(pair) for output in self.outputs], dim=-1)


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
