"""RNA-FM (Chen et al. 2022), the language model inside the released network."""

from torch import Tensor, nn
from torch.nn import functional

from e2efold.network.kernels import Linear

# The sizes of the released checkpoint.
WIDTH = 640
HEADS = 20
HIDDEN = 5120
TOKENS = 25
FIRST_POSITION = 2
"""The row of each learned position table that belongs to the first residue."""


class TransformerLayer(nn.Module):
    """Self-attention, then a perceptron, each after its own layer norm."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.query = Linear(WIDTH, WIDTH)
        self.key = Linear(WIDTH, WIDTH)
        self.value = Linear(WIDTH, WIDTH)
        self.output = Linear(WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.expand = Linear(WIDTH, HIDDEN)
        self.contract = Linear(HIDDEN, WIDTH)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        normal = self.attention_norm(x)
        query, key, value = (
            projection(normal).unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for projection in (self.query, self.key, self.value)
        )
        visible = None if mask is None else mask[:, None, None]
        mixed = functional.scaled_dot_product_attention(query, key, value, visible)
        x = x + self.output(mixed.transpose(1, 2).flatten(2))
        return x + self.contract(functional.gelu(self.expand(self.norm(x))))


class LanguageModel(nn.Module):
    """Features (B, L, 640) of tokens (B, L), which have no start or end token."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(TOKENS, WIDTH)
        self.positions = nn.Embedding(FIRST_POSITION + 1024, WIDTH)
        self.first_norm = nn.LayerNorm(WIDTH)
        self.layers = nn.ModuleList(TransformerLayer() for _ in range(layers))
        self.last_norm = nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        x = self.tokens(tokens) + first_positions(self.positions, tokens.shape[-1])
        x = self.first_norm(x)
        for layer in self.layers:
            x = layer(x, mask)
        return self.last_norm(x)


def first_positions(table: nn.Embedding, count: int) -> Tensor:
    """The embeddings of positions 0 to `count - 1`."""
    return table.weight[FIRST_POSITION : FIRST_POSITION + count]
