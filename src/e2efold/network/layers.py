"""The layers of an E2Eformer block.

Shapes: B RNAs of L residues with K alignment rows; `rows` is (B, K, L, C) and `pair`
is (B, L, L, C). A `mask` (B, L) is false for padding, which only training needs.
Each layer returns an update to be added to its input, and that update starts at zero.
"""

from functools import partial

from torch import Tensor, nn
from torch.nn import functional

from e2efold.network.kernels import (
    Linear,
    channels_first,
    channels_last,
    in_slices,
    linear,
    row_products,
)

EXCLUDED = -1e4
"""The attention logit of padding."""


def zero_linear(inputs: int, outputs: int) -> Linear:
    """A linear layer that gives zeros until it is trained."""
    layer = Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def hide_padding(logits: Tensor, mask: Tensor | None) -> Tensor:
    """Exclude the padded keys from attention logits (B, heads, L, L)."""
    return logits if mask is None else logits.where(mask[:, None, None], EXCLUDED)


def both_present(mask: Tensor) -> Tensor:
    """False in the padded rows and columns of pair features, shape (B, L, L, 1)."""
    return (mask[:, None] & mask[..., None])[..., None]


class Transition(nn.Module):
    """A two-layer perceptron at each position."""

    def __init__(self, width: int, expansion: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = Linear(width, expansion * width)
        self.contract = zero_linear(expansion * width, width)

    def forward(self, x: Tensor) -> Tensor:
        values = x.shape[:-1].numel() * self.expand.out_features
        return in_slices(self._update, x, values=values)

    def _update(self, x: Tensor) -> Tensor:
        return self.contract(self.expand(self.norm(x), "relu"))


class GatedAttention(nn.Module):
    """Multi-head self-attention along the last but one axis, with an output gate."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = Linear(width, 3 * width, bias=False)
        self.gate = Linear(width, width)
        self.output = zero_linear(width, width)

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        """Attend within the N lists of x (B, N, L, C), with bias (B, heads, L, L)."""
        values = 3 * x.numel()
        if x.is_mps:  # its attention may store all the weights
            values += x.shape[:-1].numel() * x.shape[2] * self.heads
        return in_slices(partial(self._attend, bias=bias), x, values=values)

    def _attend(self, x: Tensor, bias: Tensor | None) -> Tensor:
        x = x.contiguous()
        projected = self.query_key_value(x.flatten(0, 1))
        projected = projected.unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        if bias is not None and len(bias) > 1:  # that of one RNA is broadcast
            bias = bias[:, None].expand(-1, x.shape[1], -1, -1, -1).flatten(0, 1)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias)
        mixed = mixed.transpose(1, 2).reshape(x.shape)
        return self.output(self.gate(x, "sigmoid") * mixed)


class RowAttention(nn.Module):
    """Attention along the sequence, biased by the pair features."""

    def __init__(self, width: int, pair_width: int, heads: int) -> None:
        super().__init__()
        self.pair_norm = nn.LayerNorm(pair_width)
        self.pair_bias = Linear(pair_width, heads, bias=False)
        self.attention = GatedAttention(width, heads)

    def forward(self, rows: Tensor, pair: Tensor, mask: Tensor | None) -> Tensor:
        bias = in_slices(self._bias, pair, values=pair.numel(), axis=2)
        return self.attention(rows, hide_padding(bias, mask).contiguous())

    def _bias(self, pair: Tensor) -> Tensor:
        return self.pair_bias(self.pair_norm(pair)).permute(0, 3, 1, 2)


class OuterProductMean(nn.Module):
    """Turns covariation between alignment columns into a pair update."""

    def __init__(self, width: int, pair_width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.left = Linear(width, hidden)
        self.right = Linear(width, hidden)
        self.output = zero_linear(hidden * hidden, pair_width)

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.norm(rows)
        left, right = (
            side(rows).permute(0, 2, 3, 1) for side in (self.left, self.right)
        )
        _, length, hidden, depth = left.shape
        if depth < hidden:
            total = self._project_first(left, right)
        else:
            multiply = partial(self._multiply_first, right=right.contiguous())
            total = in_slices(multiply, left, values=len(rows) * (length * hidden) ** 2)
        return total.div_(depth + 1e-3)

    def _multiply_first(self, left: Tensor, right: Tensor) -> Tensor:
        """The projected sum over rows. Both sides are (B, residues, hidden, K)."""
        hidden = left.shape[2]
        outer = row_products(left.flatten(1, 2), right.flatten(1, 2))
        outer = outer.unflatten(2, (-1, hidden)).unflatten(1, (-1, hidden))
        return self.output(outer.transpose(2, 3).flatten(3))

    def _project_first(self, left: Tensor, right: Tensor) -> Tensor:
        """The same with fewer operations, if there are few rows."""
        length, hidden = right.shape[1:3]
        folded = linear(right.mT, self.output.weight.view(-1, hidden))
        folded = folded.unflatten(-1, (-1, hidden)).permute(0, 1, 3, 4, 2)
        total = row_products(left.flatten(2), folded.flatten(3).flatten(1, 2))
        return total.unflatten(-1, (length, -1)) + self.output.bias.to(total.dtype)


class TriangleMultiplication(nn.Module):
    """Updates the pair (i, j) from the two other sides of every triangle (i, j, l)."""

    def __init__(self, width: int, hidden: int, *, outgoing: bool) -> None:
        super().__init__()
        self.outgoing = outgoing
        self.norm = nn.LayerNorm(width)
        self.sides = Linear(width, 2 * hidden)
        self.side_gates = Linear(width, 2 * hidden)
        self.product_norm = nn.LayerNorm(hidden)
        self.gate = Linear(width, width)
        self.output = zero_linear(hidden, width)

    def forward(self, pair: Tensor, mask: Tensor | None) -> Tensor:
        pair = self.norm(pair)
        product = self._product(pair, mask).movedim(0, -1)
        return in_slices(self._update, pair, product, values=2 * pair.numel())

    def _product(self, pair: Tensor, mask: Tensor | None) -> Tensor:
        """The sum over third residues, with channels first: (hidden, B, L, L)."""
        inputs = [pair] if mask is None else [pair, both_present(mask)]
        sides = in_slices(self._sides, *inputs, values=4 * pair.numel(), axis=2)
        left, right = (sides if self.outgoing else sides.mT).chunk(2)
        return row_products(left, right)

    def _sides(self, pair: Tensor, present: Tensor | None = None) -> Tensor:
        sides = self.sides(pair) * self.side_gates(pair, "sigmoid")
        return channels_first(sides if present is None else sides * present)

    def _update(self, pair: Tensor, product: Tensor) -> Tensor:
        product = self.product_norm(channels_last(product.movedim(-1, 0)))
        return self.gate(pair, "sigmoid") * self.output(product)


class TriangleAttention(nn.Module):
    """Attention among the pairs that share their starting, or their ending, residue."""

    def __init__(self, width: int, heads: int, *, starting: bool) -> None:
        super().__init__()
        self.starting = starting
        self.norm = nn.LayerNorm(width)
        self.bias = Linear(width, heads, bias=False)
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
        pair = self.norm(pair)
        if mask is not None:
            pair = pair * both_present(mask)
        image = pair.permute(0, 3, 1, 2)
        return self.output(self.convolution(image).permute(0, 2, 3, 1).relu())
