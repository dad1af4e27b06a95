"""The E2Eformer, and the recycling that feeds it its own last result."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from e2efold.network.allocator import reusing_memory
from e2efold.network.kernels import Linear, is_large
from e2efold.network.layers import (
    GatedAttention,
    OuterProductMean,
    RowAttention,
    StackingConvolution,
    Transition,
    TriangleAttention,
    TriangleMultiplication,
)


@dataclass(frozen=True)
class TrunkConfig:
    """Sizes of the E2Eformer. A zero leaves that layer out."""

    blocks: int
    row_width: int
    pair_width: int
    row_heads: int
    column_heads: int
    outer_product_width: int
    triangle_width: int
    triangle_heads: int
    convolution_width: int
    expansion: int
    normalize_rows: bool
    """The released network attends over rows that it has not normalised."""
    dropout: float = 0.0


class E2EformerBlock(nn.Module):
    """One exchange between the alignment rows and the pair features."""

    def __init__(self, config: TrunkConfig) -> None:
        super().__init__()
        row, pair = config.row_width, config.pair_width
        self.dropout = config.dropout
        self.row_norm = nn.LayerNorm(row) if config.normalize_rows else nn.Identity()
        self.row_attention = RowAttention(row, pair, config.row_heads)
        self.column_attention = (
            GatedAttention(row, config.column_heads) if config.column_heads else None
        )
        self.row_transition = Transition(row, config.expansion)
        self.outer_product = OuterProductMean(row, pair, config.outer_product_width)

        steps: dict[str, nn.Module] = {
            name: TriangleMultiplication(pair, config.triangle_width, outgoing=outgoing)
            for name, outgoing in [("outgoing", True), ("incoming", False)]
        }
        if heads := config.triangle_heads:
            steps["starting"] = TriangleAttention(pair, heads, starting=True)
            steps["ending"] = TriangleAttention(pair, heads, starting=False)
        if config.convolution_width:
            steps["stacking"] = StackingConvolution(pair, config.convolution_width)
        self.pair_steps = nn.ModuleDict(steps)
        self.pair_transition = Transition(pair, config.expansion)

    def forward(
        self, rows: Tensor, pair: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        rows = rows + self._drop(self.row_attention(self.row_norm(rows), pair, mask))
        if self.column_attention is not None:
            columns = self.row_norm(rows).transpose(1, 2)
            rows = rows + self.column_attention(columns).transpose(1, 2)
        rows = rows + self._drop(self.row_transition(rows))
        pair = pair + self.outer_product(rows)
        for step in self.pair_steps.values():
            pair = pair + self._drop(step(pair, mask))
        return rows, pair + self.pair_transition(pair)

    def _drop(self, update: Tensor) -> Tensor:
        """Dropout with one pattern for all rows, which would cover for each other."""
        if not (self.training and self.dropout):
            return update
        return update * functional.dropout(torch.ones_like(update[:, :1]), self.dropout)


class E2Eformer(nn.Module):
    """The trunk. Returns the final rows and pairs, and the query's own features.

    Its weights may have less precision than the rest of a network.
    """

    def __init__(self, config: TrunkConfig, single_width: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            E2EformerBlock(config) for _ in range(config.blocks)
        )
        self.single = Linear(config.row_width, single_width)

    def forward(
        self, rows: Tensor, pair: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        rows, pair = (
            rows.to(self.single.weight.dtype),
            pair.to(self.single.weight.dtype),
        )
        with reusing_memory(is_large(pair)):
            for block in self.blocks:
                rows, pair = block(rows, pair, mask)
        return rows, pair, self.single(rows[:, 0])


@dataclass(frozen=True)
class Recycled:
    """What one cycle hands to the next."""

    query: Tensor
    """The first row, shape (B, L, C)."""
    pair: Tensor
    positions: Tensor
    """Of C1' in Å, shape (B, L, 3)."""


class Recycling(nn.Module):
    """Adds the last cycle's features and distances to the embeddings."""

    squared_edges: Tensor

    def __init__(self, config: TrunkConfig) -> None:
        super().__init__()
        self.row_norm = nn.LayerNorm(config.row_width)
        self.pair_norm = nn.LayerNorm(config.pair_width)
        self.distances = Linear(40, config.pair_width)
        edges = torch.cat([torch.linspace(2, 40, 40), torch.tensor([1e4])])
        self.register_buffer("squared_edges", edges.square(), persistent=False)

    def forward(
        self, rows: Tensor, pair: Tensor, last: Recycled
    ) -> tuple[Tensor, Tensor]:
        offsets = last.positions[:, :, None] - last.positions[:, None]
        squared = offsets.square().sum(-1, keepdim=True)
        bins = (squared > self.squared_edges[:-1]) & (squared < self.squared_edges[1:])
        update = self.pair_norm(last.pair.float()) + self.distances(bins.to(pair.dtype))
        query = rows[:, :1] + self.row_norm(last.query.float())[:, None].to(rows.dtype)
        return torch.cat([query, rows[:, 1:]], dim=1), pair + update.to(pair.dtype)
