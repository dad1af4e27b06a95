"""The `compact` network: E2Efold-3D in small, conditioned on base pairs."""

from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from e2efold.molecule.estimate import (
    DISTANCE_CENTRES,
    DISTOGRAM_ATOMS,
    TORSION_CENTRES,
)
from e2efold.molecule.nucleotides import TORSIONS
from e2efold.network.atoms import AtomBuilder
from e2efold.network.compact.embedding import (
    RangeEmbedding,
    SequenceEmbedding,
    TemplateEmbedding,
)
from e2efold.network.compact.features import Batch
from e2efold.network.heads import PLDDT_BINS, FamilyHead, PairHead, ResidueHead
from e2efold.network.output import ALIGNED_ERROR_BINS, Output
from e2efold.network.structure_module import Backbone, StructureConfig, StructureModule
from e2efold.network.trunk import E2Eformer, Recycled, Recycling, TrunkConfig

LATER_LAYERS = ("ranges.", "family_head.")
"""Checkpoints of version 1 lack these. Untrained, they change no result."""


@dataclass(frozen=True)
class CompactConfig:
    """Sizes of the compact network. Every checkpoint stores its own."""

    blocks: int = 8
    row_width: int = 96
    pair_width: int = 64
    single_width: int = 128
    rounds: int = 6
    dropout: float = 0.1

    @property
    def trunk(self) -> TrunkConfig:
        return TrunkConfig(
            blocks=self.blocks,
            row_width=self.row_width,
            pair_width=self.pair_width,
            row_heads=self.row_width // 16,
            column_heads=0,
            outer_product_width=8,
            triangle_width=self.pair_width // 2,
            triangle_heads=0,
            convolution_width=self.pair_width // 2,
            expansion=2,
            normalize_rows=True,
            dropout=self.dropout,
        )

    @property
    def structure(self) -> StructureConfig:
        return StructureConfig(
            self.single_width,
            self.rounds,
            heads=8,
            angle_width=64,
            dropout=self.dropout,
        )


class CompactNetwork(nn.Module):
    """Embeddings, cycles of trunk and structure module, then the heads."""

    def __init__(self, config: CompactConfig) -> None:
        super().__init__()
        self.config = config
        pair, single = config.pair_width, config.single_width
        self.embedding = SequenceEmbedding(config.row_width, pair)
        self.templates = TemplateEmbedding(pair, hidden=48)
        self.recycling = Recycling(config.trunk)
        self.trunk = E2Eformer(config.trunk, single)
        self.structure = StructureModule(config.structure, pair)
        self.atoms = AtomBuilder()
        distance_bins = len(DISTOGRAM_ATOMS) * len(DISTANCE_CENTRES)
        self.distance_head = PairHead(pair, 2 * pair, distance_bins, symmetric=True)
        self.pair_head = PairHead(pair, pair // 2, 1, symmetric=True)
        self.error_head = PairHead(pair, pair, ALIGNED_ERROR_BINS, symmetric=False)
        self.torsion_head = ResidueHead(single, len(TORSIONS) * len(TORSION_CENTRES))
        self.plddt_head = ResidueHead(single, PLDDT_BINS)
        self.ranges = RangeEmbedding(pair)
        self.family_head = FamilyHead(pair)
        *_, pair_bias = self.pair_head.parameters()
        nn.init.constant_(pair_bias, -5.0)  # nearly all pairs of bases do not pair

    @property
    def device(self) -> torch.device:
        return self.embedding.pair.weight.device

    def in_bfloat16(self) -> "CompactNetwork":
        """A copy whose layers over all pairs have the precision of their training."""
        copy = deepcopy(self)
        for layer in copy.children():
            if isinstance(layer, E2Eformer | PairHead):
                layer.bfloat16()
        return copy

    def forward(self, batch: Batch, cycles: int, *, triangle: bool = False) -> Output:
        """Gradients flow through the last cycle only.

        `triangle` leaves out the half of the distograms that mirrors the other.
        """
        mask = batch["mask"]
        rows, pair = self.embedding(batch)
        rows, pair = rows[:, None].float(), pair.float()
        if "template_mask" in batch:
            pair = pair + self.templates(batch)
        if "bounds" in batch:
            pair = pair + self.ranges(batch)

        last = None
        with torch.no_grad():
            for _ in range(cycles - 1):
                last, _ = self._cycle(rows.detach(), pair.detach(), mask, last)
        last, backbone = self._cycle(rows, pair, mask, last)

        head = self.distance_head
        distances = (head.of_triangle if triangle else head)(last.pair)
        torsions = self.torsion_head(backbone.single)
        return Output(
            backbone=backbone,
            atoms=self.atoms(batch["codes"], backbone.last_frames, backbone.angles),
            distances=distances.unflatten(-1, (len(DISTOGRAM_ATOMS), -1)),
            pairs=self.pair_head(last.pair)[..., 0],
            plddt=self.plddt_head(backbone.single),
            torsions=torsions.unflatten(-1, (len(TORSIONS), -1)),
            aligned_error=self.error_head(last.pair),
            families=self.family_head(last.pair),
        )

    def _cycle(
        self, rows: Tensor, pair: Tensor, mask: Tensor, last: Recycled | None
    ) -> tuple[Recycled, Backbone]:
        if last is not None:
            rows, pair = self.recycling(rows, pair, last)
        rows, pair, single = self.trunk(rows, pair, mask)
        with torch.autocast(pair.device.type, enabled=False):
            backbone = self.structure(single.float(), pair.float(), mask)
        return Recycled(rows[:, 0], pair, backbone.last_frames.translation), backbone
