"""The released network's last step: an equivariant graph network that moves atoms.

Its nodes are the 23 atom slots of each residue, in the release's order. Empty slots
lie at the origin and take part, so coordinates must not be moved beforehand.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from e2efold.molecule.nucleotides import ATOM_NAMES, SLOTS
from e2efold.molecule.sequence import BASES
from e2efold.network.atoms import RESIDUES
from e2efold.network.kernels import Linear, in_slices, linear
from e2efold.network.rhofold.embedding import POSITIONS
from e2efold.network.rhofold.features import ALIGNMENT_TOKENS, BASE_TOKENS
from e2efold.network.rhofold.language_model import first_positions

# The sizes of the released checkpoint.
WIDTH = 64
EDGE_HIDDEN = 258
EDGE_WIDTH = 32
HIDDEN = 128
STAGES = 4
LAYERS = 4

RELEASE_ORDER = [
    [ATOM_NAMES[base].index(name) for name, _, _ in residue["atoms"]]
    + list(range(len(ATOM_NAMES[base]), SLOTS))
    for base, residue in zip(BASES, RESIDUES, strict=True)
]
"""For each base, which of our slots goes into each of the release's."""


class GraphLayer(nn.Module):
    """Passes messages between all N nodes of each of G groups."""

    def __init__(self) -> None:
        super().__init__()
        self.edge_input = Linear(2 * WIDTH + 1, EDGE_HIDDEN)
        self.edge_output = Linear(EDGE_HIDDEN, EDGE_WIDTH)
        self.push_input = Linear(EDGE_WIDTH, HIDDEN)
        self.push_output = Linear(HIDDEN, 1)
        self.push_scale = nn.Parameter(torch.zeros(1))
        self.node_input = Linear(WIDTH + EDGE_WIDTH, HIDDEN)
        self.node_output = Linear(HIDDEN, WIDTH)

    def forward(
        self, features: Tensor, points: Tensor, present: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Update features (B, G, N, C) and points (B, G, N, 3).

        `present` (B, N) is false for the nodes that are padding.
        """
        edges = points.shape[:-1].numel() * points.shape[-2]
        gather = partial(self._gather, present=present)
        gathered = in_slices(gather, features, points, values=edges * EDGE_HIDDEN)
        messages, push = gathered.split([EDGE_WIDTH, 3], dim=-1)
        hidden = self.node_input(torch.cat([features, messages], dim=-1), "swish")
        return features + self.node_output(hidden), points + push * self.push_scale / 50

    def _gather(
        self, features: Tensor, points: Tensor, present: Tensor | None
    ) -> Tensor:
        """Each node's summed messages and summed pushes, side by side."""
        # The first map of an edge is a sum: a term for each end, one for its length.
        own, other, by_length = self.edge_input.weight.split(WIDTH, dim=-1)
        by_length = by_length[:, 0].contiguous()
        sent = linear(features, other)[:, None]

        def gather(received: Tensor, at: Tensor) -> Tensor:
            offsets = at[..., None, :] - points[:, None]
            squared = offsets.square().sum(-1, keepdim=True)
            hidden = (received[..., None, :] + sent).addcmul_(squared, by_length)
            messages = self.edge_output(functional.silu(hidden, inplace=True), "swish")
            push = self.push_output(self.push_input(messages, "swish"))
            push = push * offsets * squared.clamp(min=1e-16).rsqrt()
            if present is not None:
                counted = present[:, None, None, :, None]
                messages, push = messages * counted, push * counted
            return torch.cat([messages.sum(-2), push.sum(-2)], dim=-1)

        received = linear(features, own, self.edge_input.bias)
        values = received.numel() * points.shape[-2]
        by_node = received.transpose(1, 2), points.transpose(1, 2)
        return in_slices(gather, *by_node, values=values).transpose(1, 2)


class Stage(nn.ModuleList):
    """Layers that link the slots of each residue, or the residues in each slot."""

    def __init__(self, *, across_residues: bool) -> None:
        super().__init__(GraphLayer() for _ in range(LAYERS))
        self.across_residues = across_residues

    def forward(
        self, features: Tensor, points: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        axis, present = (2, mask) if self.across_residues else (1, None)
        features, points = features.transpose(1, axis), points.transpose(1, axis)
        for layer in self:
            inputs = features, points, present
            if torch.is_grad_enabled():  # the edges are too many to keep
                features, points = checkpoint(
                    layer, *inputs, use_reentrant=False, preserve_rng_state=False
                )
            else:
                features, points = layer(*inputs)
        return features.transpose(1, axis), points.transpose(1, axis)


class RefinementNetwork(nn.Module):
    """Atoms (B, L, SLOTS, 3) in, and out, in the slots of `molecule.nucleotides`."""

    order: Tensor
    base_tokens: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(ALIGNMENT_TOKENS, WIDTH)
        self.slots = nn.Embedding(POSITIONS, WIDTH)
        self.stages = nn.ModuleList(
            Stage(across_residues=bool(index % 2)) for index in range(STAGES)
        )
        self.register_buffer("order", torch.tensor(RELEASE_ORDER), persistent=False)
        self.register_buffer("base_tokens", torch.tensor(BASE_TOKENS), persistent=False)

    def forward(
        self, atoms: Tensor, codes: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        order = self.order[codes][..., None].expand_as(atoms)
        points = atoms.gather(-2, order)
        bases = self.tokens(self.base_tokens[codes])
        features = bases[:, :, None] + first_positions(self.slots, SLOTS)
        for stage in self.stages:
            features, points = stage(features, points, mask)
        return atoms.scatter(-2, order, points)
