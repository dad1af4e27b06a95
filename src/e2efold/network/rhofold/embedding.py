"""The released network's first layer: the language model and the alignment."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from e2efold.network.kernels import Linear
from e2efold.network.rhofold import language_model
from e2efold.network.rhofold.features import (
    ALIGNMENT_TOKENS,
    BASE_TOKENS,
    FIRST_LETTER_TOKEN,
    OTHER_TOKEN,
)
from e2efold.network.rhofold.language_model import LanguageModel, first_positions

POSITIONS = 4098


class AlignmentEmbedding(nn.Module):
    """Rows (B, K, L, C) and pairs (B, L, L, C), the same for every cycle."""

    frequencies: Tensor
    language_tokens: Tensor

    def __init__(self, row_width: int, pair_width: int, language_layers: int) -> None:
        super().__init__()
        self.language = LanguageModel(language_layers)
        self.tokens = nn.Embedding(ALIGNMENT_TOKENS, row_width)
        self.positions = nn.Embedding(POSITIONS, row_width)
        self.rows = Linear(language_model.WIDTH + row_width, row_width)
        self.pair_tokens = nn.Embedding(ALIGNMENT_TOKENS, pair_width // 2)
        self.pair = Linear(pair_width, pair_width)
        count = pair_width // 4
        self.register_buffer("frequencies", 1e4 ** (-torch.arange(count) / count))
        translation = torch.full((ALIGNMENT_TOKENS,), OTHER_TOKEN)
        translation[BASE_TOKENS] = FIRST_LETTER_TOKEN + torch.arange(len(BASE_TOKENS))
        self.register_buffer("language_tokens", translation, persistent=False)

    def forward(
        self, tokens: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Embed the tokens (B, K, L) of an alignment whose first row is the query."""
        language = self.language(self.language_tokens[tokens[:, 0]], mask)
        return self._rows(tokens, language), self._pair(tokens[:, 0])

    def _rows(self, tokens: Tensor, language: Tensor) -> Tensor:
        # The map is linear, so it splits into a part by residue and a part by token.
        positions = first_positions(self.positions, tokens.shape[-1])
        residues = torch.cat([language, positions.expand(len(tokens), -1, -1)], dim=-1)
        by_token = self.tokens.weight @ self.rows.weight[:, language_model.WIDTH :].T
        return self.rows(residues)[:, None] + functional.embedding(tokens, by_token)

    def _pair(self, query: Tensor) -> Tensor:
        bases = self.pair_tokens(query)
        index = torch.arange(query.shape[-1], device=query.device)
        phases = index[:, None] * self.frequencies
        waves = torch.cat([phases.sin(), phases.cos()], dim=-1)
        width = waves.shape[-1]
        first, second = self.pair.weight.chunk(2, dim=-1)
        left = bases @ first.T + functional.pad(waves, (0, width)) + self.pair.bias
        right = bases @ second.T + functional.pad(waves, (width, 0))
        return left[:, :, None] + right[:, None]
