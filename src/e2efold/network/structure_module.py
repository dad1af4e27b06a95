"""From the trunk's features to a frame and four torsions for each residue."""

from dataclasses import dataclass
from math import sqrt

import torch
from torch import Tensor, nn
from torch.nn import functional

from e2efold.network.frames import Frames, turn_quaternion
from e2efold.network.kernels import Linear
from e2efold.network.layers import hide_padding, zero_linear

ANGSTROMS_PER_UNIT = 10.0
"""Inside the module, lengths are in nanometres."""


@dataclass(frozen=True)
class StructureConfig:
    """Sizes of the structure module."""

    width: int
    rounds: int
    heads: int
    head_width: int = 16
    key_points: int = 4
    value_points: int = 8
    angle_width: int = 128
    dropout: float = 0.0


@dataclass(frozen=True)
class Backbone:
    """The structure module's result."""

    frames: Frames
    """After each round, in Å, with their origin at C1'. Shape (rounds, B, L)."""
    angles: Tensor
    """Six (cos, sin) pairs that are not yet normalised, shape (B, L, 6, 2)."""
    single: Tensor
    """The last features of each residue, shape (B, L, C)."""

    @property
    def last_frames(self) -> Frames:
        return Frames(self.frames.rotation[-1], self.frames.translation[-1])


class InvariantPointAttention(nn.Module):
    """Attention that also weighs how near two residues' points are (Jumper 2021)."""

    def __init__(self, config: StructureConfig, pair_width: int) -> None:
        super().__init__()
        self.config = config
        width, heads = config.width, config.heads
        points = config.key_points + config.value_points
        self.query = Linear(width, heads * config.head_width)
        self.key_value = Linear(width, 2 * heads * config.head_width)
        self.query_points = Linear(width, 3 * heads * config.key_points)
        self.key_value_points = Linear(width, 3 * heads * points)
        self.pair_bias = Linear(pair_width, heads)
        self.point_weights = nn.Parameter(torch.full((heads,), 0.5413))  # softplus: 1
        gathered = config.head_width + 4 * config.value_points + pair_width
        self.output = zero_linear(heads * gathered, width)

    def bias(self, pair: Tensor, mask: Tensor | None) -> Tensor:
        """The pair features' share of the logits, the same in every round."""
        logits = self.pair_bias(pair).permute(0, 3, 1, 2) / sqrt(3)
        return hide_padding(logits, mask).contiguous()

    def forward(
        self, single: Tensor, pair: Tensor, bias: Tensor, frames: Frames
    ) -> Tensor:
        config, heads = self.config, self.config.heads
        query = self.query(single).unflatten(-1, (heads, -1))
        key, value = self.key_value(single).unflatten(-1, (heads, -1)).chunk(2, -1)
        query_points = self._place(self.query_points(single), frames)
        key_points, value_points = self._place(
            self.key_value_points(single), frames
        ).tensor_split([3 * config.key_points], dim=-1)

        # -|Q - K|²/2 is Q·K - |K|²/2, but for a term in Q that the softmax cancels.
        nearness = functional.softplus(self.point_weights)[:, None]
        nearness = nearness / sqrt(13.5 * config.key_points)
        queries = [query / sqrt(3 * config.head_width), query_points * nearness]
        keys = torch.cat([key, key_points], dim=-1)
        logits = torch.cat(queries, dim=-1).transpose(1, 2) @ keys.permute(0, 2, 3, 1)
        far = key_points.square().sum(-1, keepdim=True) * nearness / 2
        weights = (logits + bias - far.permute(0, 2, 3, 1)).softmax(-1)

        values = torch.cat([value, value_points], dim=-1).transpose(1, 2)
        mixed, points = (
            (weights @ values).transpose(1, 2).tensor_split([config.head_width], dim=-1)
        )
        points = frames.to_local(points.flatten(2).unflatten(-1, (-1, 3)))
        lengths = (points.square().sum(-1) + 1e-8).sqrt()
        edges = weights.transpose(1, 2) @ pair
        parts = [mixed.flatten(2), points.mT.flatten(2), lengths, edges.flatten(2)]
        return self.output(torch.cat(parts, dim=-1))

    def _place(self, projected: Tensor, frames: Frames) -> Tensor:
        """From local [xyz, head, point] to global (B, L, heads, point * xyz)."""
        points = frames.to_global(projected.unflatten(-1, (3, -1)).mT)
        return points.unflatten(2, (self.config.heads, -1)).flatten(3)


class AngleNetwork(nn.Module):
    """A small residual network from a residue's features to its torsions."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.from_last = Linear(width, hidden)
        self.from_first = Linear(width, hidden)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.ReLU(),
                Linear(hidden, hidden),
                nn.ReLU(),
                zero_linear(hidden, hidden),
            )
            for _ in range(2)
        )
        self.output = Linear(hidden, 12)

    def forward(self, last: Tensor, first: Tensor) -> Tensor:
        hidden = self.from_last(last.relu()) + self.from_first(first.relu())
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.output(hidden.relu()).unflatten(-1, (6, 2))


class StructureModule(nn.Module):
    """Moves every residue out from the origin, in rounds that share their weights."""

    def __init__(self, config: StructureConfig, pair_width: int) -> None:
        super().__init__()
        width = config.width
        self.rounds = config.rounds
        self.single_norm = nn.LayerNorm(width)
        self.pair_norm = nn.LayerNorm(pair_width)
        self.start = Linear(width, width)
        self.attention = InvariantPointAttention(config, pair_width)
        self.attention_norm = nn.LayerNorm(width)
        self.transition = nn.Sequential(
            Linear(width, width),
            nn.ReLU(),
            Linear(width, width),
            nn.ReLU(),
            zero_linear(width, width),
        )
        self.transition_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)
        self.move = zero_linear(width, 6)
        self.angles = AngleNetwork(width, config.angle_width)

    def forward(
        self, single: Tensor, pair: Tensor, mask: Tensor | None = None
    ) -> Backbone:
        first, pair = self.single_norm(single), self.pair_norm(pair)
        single = self.start(first)
        bias = self.attention.bias(pair, mask)
        origin = torch.zeros_like(single[..., :3])
        quaternion = functional.pad(origin, (1, 0), value=1.0)
        frames = Frames.from_quaternion(quaternion, origin)
        rotations, translations = [], []
        for _ in range(self.rounds):
            update = self.attention(single, pair, bias, frames)
            single = self.attention_norm(single + self.dropout(update))
            single = self.transition_norm(
                single + self.dropout(self.transition(single))
            )
            turn, shift = self.move(single).chunk(2, dim=-1)
            # Training is unstable if gradients follow rotations from round to round.
            quaternion = turn_quaternion(quaternion.detach(), turn)
            moved = frames.to_global(shift[..., None, :])[..., 0, :]
            frames = Frames.from_quaternion(quaternion, moved)
            rotations.append(frames.rotation)
            translations.append(moved * ANGSTROMS_PER_UNIT)
            frames = Frames(frames.rotation.detach(), moved)
        path = Frames(torch.stack(rotations), torch.stack(translations))
        return Backbone(path, self.angles(single, first), single)
