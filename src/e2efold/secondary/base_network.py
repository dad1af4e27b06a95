"""The paper's first stage: is each base paired? (Yang, J. Chem. Inf. Model. 2024)."""

from torch import Tensor, nn
from torch.nn import functional

from e2efold.secondary.votes import VOTE_FEATURES

LEVELS = 2
"""Each halves the length."""


class BaseNetwork(nn.Module):
    """A convolutional encoder-decoder around two blocks of self-attention."""

    def __init__(self, width: int = 48, depth: int = 2, dropout: float = 0.2) -> None:
        super().__init__()
        self.embed = nn.Conv1d(VOTE_FEATURES, width, 7, padding=3)
        self.encoder = nn.ModuleList(
            nn.Conv1d(width, width, 4, stride=2, padding=1) for _ in range(LEVELS)
        )
        self.attention = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, 4, 2 * width, batch_first=True, norm_first=True
            )
            for _ in range(depth)
        )
        self.decoder = nn.ModuleList(
            nn.ConvTranspose1d(width, width, 4, stride=2, padding=1)
            for _ in range(LEVELS)
        )
        self.head = nn.Conv1d(width, 1, 1)
        self.dropout = nn.Dropout(dropout)

    def forward(self, votes: Tensor) -> Tensor:
        """From zero-padded votes, (B, L, VOTE_FEATURES), to log-odds, (B, L)."""
        length = votes.shape[1]
        inputs = functional.pad(votes.transpose(1, 2), (0, -length % 2**LEVELS))
        present = inputs.amax(dim=1, keepdim=True)
        present[..., 0] = 1  # attention needs something to attend to
        states, skips = self._activate(self.embed(inputs)) * present, []
        for down in self.encoder:
            skips.append((states, present))
            present = functional.max_pool1d(present, 2)
            states = self._activate(down(states)) * present
        states = states.transpose(1, 2)
        for block in self.attention:
            states = block(states, src_key_padding_mask=present[:, 0] == 0)
        states = states.transpose(1, 2) * present
        for up, (skip, present) in zip(self.decoder, reversed(skips), strict=True):
            states = (skip + self._activate(up(states))) * present
        return self.head(states)[:, 0, :length]

    def _activate(self, states: Tensor) -> Tensor:
        return self.dropout(functional.gelu(states))
