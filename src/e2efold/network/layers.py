"""The layers of an E2Eformer block.

Shapes: B RNAs of L residues with K alignment rows; `rows` is (B, K, L, C) and `pair`
is (B, L, L, C). A `mask` (B, L) is false for padding, which only training needs.
Each layer returns an update to be added to its input, and that update starts at zero.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

EXCLUDED = -1e4
"""The attention logit of padding."""


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A linear layer that gives zeros until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def hide_padding(logits: Tensor, mask: Tensor | None) -> Tensor:
    """Exclude the padded keys from attention logits (B, heads, L, L)."""
    return logits if mask is None else logits.where(mask[:, None, None], EXCLUDED)


def clear_padding(pair: Tensor, mask: Tensor | None) -> Tensor:
    """Zero the padded rows and columns of pair features."""
    return pair if mask is None else pair * (mask[:, None] & mask[..., None])[..., None]


class Transition(nn.Module):
    """A two-layer perceptron at each position."""

    def __init__(self, width: int, expansion: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, expansion * width)
        self.contract = zero_linear(expansion * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.contract(self.expand(self.norm(x)).relu())


class GatedAttention(nn.Module):
    """Multi-head self-attention along the last but one axis, with an output gate."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.gate = nn.Linear(width, width)
        self.output = zero_linear(width, width)

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        """Attend within the N lists of x (B, N, L, C), with bias (B, heads, L, L)."""
        projected = self.query_key_value(x.flatten(0, 1))
        heads = projected.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if bias is not None:
            bias = bias[:, None].expand(-1, x.shape[1], -1, -1, -1).flatten(0, 1)
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=bias)
        mixed = mixed.transpose(1, 2).reshape(x.shape)
        return self.output(self.gate(x).sigmoid() * mixed)


class RowAttention(nn.Module):
    """Attention along the sequence, biased by the pair features."""

    def __init__(self, width: int, pair_width: int, heads: int) -> None:
        super().__init__()
        self.pair_norm = nn.LayerNorm(pair_width)
        self.pair_bias = nn.Linear(pair_width, heads, bias=False)
        self.attention = GatedAttention(width, heads)

    def forward(self, rows: Tensor, pair: Tensor, mask: Tensor | None) -> Tensor:
        bias = self.pair_bias(self.pair_norm(pair)).permute(0, 3, 1, 2)
        return self.attention(rows, hide_padding(bias, mask).contiguous())


class OuterProductMean(nn.Module):
    """Turns covariation between alignment columns into a pair update."""

    def __init__(self, width: int, pair_width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.left = nn.Linear(width, hidden)
        self.right = nn.Linear(width, hidden)
        self.output = zero_linear(hidden * hidden, pair_width)

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.norm(rows)
        outer = torch.einsum("bkic,bkjd->bijcd", self.left(rows), self.right(rows))
        return self.output(outer.flatten(-2)) / (rows.shape[1] + 1e-3)


class TriangleMultiplication(nn.Module):
    """Updates the pair (i, j) from the two other sides of every triangle (i, j, l)."""

    def __init__(self, width: int, hidden: int, *, outgoing: bool) -> None:
        super().__init__()
        self.outgoing = outgoing
        self.norm = nn.LayerNorm(width)
        self.sides = nn.Linear(width, 2 * hidden)
        self.side_gates = nn.Linear(width, 2 * hidden)
        self.product_norm = nn.LayerNorm(hidden)
        self.gate = nn.Linear(width, width)
        self.output = zero_linear(hidden, width)

    def forward(self, pair: Tensor, mask: Tensor | None) -> Tensor:
        pair = self.norm(pair)
        sides = clear_padding(self.sides(pair) * self.side_gates(pair).sigmoid(), mask)
        left, right = (s.permute(0, 3, 1, 2).contiguous() for s in sides.chunk(2, -1))
        product = left @ right.mT if self.outgoing else left.mT @ right
        product = self.product_norm(product.permute(0, 2, 3, 1))
        return self.gate(pair).sigmoid() * self.output(product)


class TriangleAttention(nn.Module):
    """Attention among the pairs that share their starting, or their ending, residue."""

    def __init__(self, width: int, heads: int, *, starting: bool) -> None:
        super().__init__()
        self.starting = starting
        self.norm = nn.LayerNorm(width)
        self.bias = nn.Linear(width, heads, bias=False)
        self.attention = GatedAttention(width, heads)

    def forward(self, pair: Tensor, mask: Tensor | None) -> Tensor:
        pair = self.norm(pair if self.starting else pair.transpose(1, 2))
        bias = hide_padding(self.bias(pair).permute(0, 3, 1, 2), mask)
        update = self.attention(pair, bias.contiguous())
        return update if self.starting else update.transpose(1, 2)


class StackingConvolution(nn.Module):
    """Lets the pair (i, j) see its neighbours, such as the stacked (i+1, j-1)."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.convolution = nn.Conv2d(width, hidden, 3, padding=1)
        self.output = zero_linear(hidden, width)

    def forward(self, pair: Tensor, mask: Tensor | None) -> Tensor:
        image = clear_padding(self.norm(pair), mask).permute(0, 3, 1, 2)
        return self.output(self.convolution(image).permute(0, 2, 3, 1).relu())
