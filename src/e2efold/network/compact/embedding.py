"""The compact network's first layer: sequence, base pairs, ranges and templates."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from e2efold.molecule.estimate import DISTOGRAM_ATOMS
from e2efold.molecule.nucleotides import C1, CHI_CARBON, GLYCOSIDIC_N
from e2efold.molecule.pairs import CAN_PAIR
from e2efold.molecule.sequence import BASES
from e2efold.molecule.template import MAX_TEMPLATES
from e2efold.network.compact.features import TEMPLATE_ATOMS, Batch
from e2efold.network.frames import Frames
from e2efold.network.heads import perceptron
from e2efold.network.kernels import Linear, in_slices

# Sizes of the input features. They fix the shapes of the trained weights.
NEAR_IN_CHAIN = 15
NEAR_IN_STEPS = 23
RESIDUE_FEATURES = len(BASES) + 5
WINDOW = 5
RANGE_BINS = 12


def one_hot(index: Tensor, count: int) -> Tensor:
    """Boolean, and all false for an index that is out of range."""
    return index[..., None] == torch.arange(count, device=index.device)


def ramps(values: Tensor, low: float, high: float, count: int) -> Tensor:
    """Share each value between the two nearest of `count` evenly spaced centres."""
    place = ((values - low) * ((count - 1) / (high - low))).clamp(0, count - 1)
    centres = torch.arange(count, device=values.device)
    return (1 - (place[..., None] - centres).abs()).relu()


class SequenceEmbedding(nn.Module):
    """Rows and pairs from the bases, their positions and their pair probabilities."""

    def __init__(self, row_width: int, pair_width: int) -> None:
        super().__init__()
        self.window = Linear(WINDOW * RESIDUE_FEATURES, row_width)
        self.sides = Linear(row_width, 2 * pair_width)
        sizes = [2 * NEAR_IN_CHAIN + 2, NEAR_IN_STEPS + 1, len(BASES) ** 2, 8]
        self.pair = Linear(sum(sizes), pair_width)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        same_chain = batch["chains"][:, None] == batch["chains"][..., None]
        positions = torch.arange(same_chain.shape[-1], device=same_chain.device)
        offset = (positions - positions[:, None]).expand_as(same_chain)
        rows = self.window(self._windows(batch, same_chain, offset))

        codes, steps = batch["codes"], batch["steps"].long()
        near = offset.clamp(-NEAR_IN_CHAIN, NEAR_IN_CHAIN) + NEAR_IN_CHAIN
        near = near.where(same_chain, 2 * NEAR_IN_CHAIN + 1)
        probability = batch["pair_probabilities"].float()
        scalars = [
            3 * probability,
            3 * probability * batch["pairs_given"][..., None],
            (1 + 1000 * probability).log() / 3,
            3 * probability.sqrt(),
            steps.float().log1p() / 2,
            offset.abs().float().log1p() * same_chain / 2,
            offset.sign() * same_chain,
            batch["pairs_given"][..., None].expand_as(probability),
        ]
        features = [
            one_hot(near, 2 * NEAR_IN_CHAIN + 2),
            one_hot(steps.clamp(max=NEAR_IN_STEPS), NEAR_IN_STEPS + 1),
            one_hot(codes[..., None] * len(BASES) + codes[:, None], len(BASES) ** 2),
            torch.stack(scalars, dim=-1),
        ]
        left, right = self.sides(rows).chunk(2, dim=-1)

        def embed(left: Tensor, *parts: Tensor) -> Tensor:
            pair = self.pair(torch.cat([own.to(rows.dtype) for own in parts], dim=-1))
            return 2 * pair + left[:, :, None] + right[:, None]

        values = offset.numel() * 2 * self.pair.in_features
        return rows, in_slices(embed, left, *features, values=values)

    @staticmethod
    def _windows(batch: Batch, same_chain: Tensor, offset: Tensor) -> Tensor:
        """What is known of each residue and of its neighbours in the chain."""
        probability = batch["pair_probabilities"].float()
        scalars = [
            (probability * (offset > 0)).sum(-1),
            (probability * (offset < 0)).sum(-1),
            probability.amax(-1),
            batch["pairs_given"],
            batch["mask"],
        ]
        bases = one_hot(batch["codes"], len(BASES)) & batch["mask"][..., None]
        own = torch.cat([bases, torch.stack(scalars, dim=-1)], dim=-1)
        neighbours = one_hot(offset + WINDOW // 2, WINDOW) & same_chain[..., None]
        return torch.einsum("bijw,bjc->biwc", neighbours.float(), own).flatten(2)


class RangeEmbedding(nn.Module):
    """A pair update from known distances. Untrained, and with none, it is zero."""

    def __init__(self, pair_width: int) -> None:
        super().__init__()
        self.output = Linear(2 * RANGE_BINS + NEAR_IN_STEPS + 2, pair_width, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, batch: Batch) -> Tensor:
        bounds, steps = batch["bounds"].float(), batch["steps_with_ranges"].long()
        stated = ramps(bounds.log1p(), 1.0, 4.5, RANGE_BINS).flatten(-2)
        saved = (batch["steps"] - steps)[..., None].float().log1p()
        features = [
            3 * stated * (bounds[..., 1:] > 0),
            one_hot(steps.clamp(max=NEAR_IN_STEPS), NEAR_IN_STEPS + 1) * saved,
            saved / steps[..., None].clamp(min=1),
        ]
        return self.output(torch.cat(features, dim=-1))


class TemplateEmbedding(nn.Module):
    """A pair update from the templates, each weighed by how far it can be trusted."""

    can_pair: Tensor

    def __init__(self, pair_width: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("can_pair", torch.tensor(CAN_PAIR), persistent=False)
        self.geometry = Linear(40, hidden)
        self.trust = perceptron(16, hidden, 2 * hidden)
        self.value = Linear(hidden, hidden + 8)
        self.output = Linear(hidden, pair_width, bias=False)

    def forward(self, batch: Batch) -> Tensor:
        values, logits = [], []
        for rank in range(MAX_TEMPLATES):
            present = batch["template_mask"][:, :, rank]
            partners = batch["template_partners"][:, :, rank]
            paired = one_hot(partners, partners.shape[1]) & present[..., None]
            geometry = self._geometry(batch["template_atoms"][:, :, rank], paired)
            left, right = self.trust(self._agreement(batch, rank, paired)).chunk(2, -1)
            hidden = self.geometry(geometry) + left[:, :, None] + right[:, None]
            value, logit = self.value(hidden.relu()).tensor_split([-8], dim=-1)
            both = (present[:, None] & present[..., None])[..., None]
            values.append(value.unflatten(-1, (8, -1)))
            logits.append(logit.where(both, -torch.inf))
        # The last choice is to use no template.
        weights = torch.stack([*logits, torch.zeros_like(logits[0])]).softmax(0)
        mixed = sum(w[..., None] * v for w, v in zip(weights, values, strict=False))
        return self.output(torch.as_tensor(mixed).flatten(-2))

    @staticmethod
    def _geometry(atoms: Tensor, paired: Tensor) -> Tensor:
        """The place and turn of each base in the frame of each other, (B, L, L, 40)."""
        slots = GLYCOSIDIC_N, C1, CHI_CARBON
        frames = Frames.from_points(
            *(atoms[:, :, TEMPLATE_ATOMS.index(s)] for s in slots)
        )
        seen = frames.to_local(frames.translation[:, None])
        distance = seen.norm(dim=-1, keepdim=True)
        direction = seen / distance.clamp(min=1.0)
        turn = torch.einsum("bixa,bjxc->bijac", frames.rotation, frames.rotation)
        points = atoms[:, :, 1 : len(DISTOGRAM_ATOMS)]
        others = (points[:, :, None] - points[:, None]).norm(dim=-1)
        log_distance = distance.clamp(min=2.0).log()
        features = [
            2 * ramps(log_distance[..., 0], 1.2, 4.5, 19),
            log_distance - 3,
            (others - distance) / 3,
            direction,
            direction.transpose(1, 2),
            turn.flatten(-2),
            paired[..., None],
        ]
        return torch.cat(features, dim=-1)

    def _agreement(self, batch: Batch, rank: int, paired: Tensor) -> Tensor:
        """How well a template fits at, near and far from each residue, (B, L, 16)."""
        codes, mask = batch["codes"], batch["mask"]
        present = batch["template_mask"][:, :, rank]
        same = present & (batch["template_codes"][:, :, rank] == codes)
        in_pair = paired.any(-1)
        complementary = self.can_pair[codes[..., None], codes[:, None]]
        own = [
            present,
            same & ~in_pair,
            present & ~same & ~in_pair,
            (paired & ~complementary).any(-1),
            (paired * batch["pair_probabilities"].float()).sum(-1),
        ]
        at = torch.stack(own, dim=-1)
        near = functional.avg_pool1d(at.mT, 9, stride=1, padding=4).mT
        overall = at.sum(1, keepdim=True) / mask.sum(1)[:, None, None]
        size = present.sum(1).float().log1p()[:, None, None] / 4
        return torch.cat(
            [at, 2 * near, 4 * overall.expand_as(at), size.expand(-1, at.shape[1], 1)],
            dim=-1,
        )
