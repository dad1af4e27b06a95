"""The `rhofold` network: E2Efold-3D as its authors released it."""

from dataclasses import dataclass
from math import inf

import torch
from torch import Tensor, nn

from e2efold.network.atoms import AtomBuilder
from e2efold.network.heads import PLDDT_BINS, PairHead, ResidueHead, expected_value
from e2efold.network.kernels import Linear
from e2efold.network.output import Output
from e2efold.network.rhofold.embedding import AlignmentEmbedding
from e2efold.network.rhofold.features import ALIGNMENT_TOKENS
from e2efold.network.rhofold.refinement import RefinementNetwork
from e2efold.network.structure_module import Backbone, StructureConfig, StructureModule
from e2efold.network.trunk import E2Eformer, Recycled, Recycling, TrunkConfig

# The sizes of the released checkpoint.
ROW_WIDTH = 256
PAIR_WIDTH = 128
SINGLE_WIDTH = 384
DISTANCE_ATOMS = ("P", "C4'", "N")
DISTANCE_BINS = 40
"""Under 2 Å, 38 equal bins up to 38 Å, and beyond."""


@dataclass(frozen=True)
class RhoFoldConfig:
    """The defaults are the release. The paper has 4 blocks, a token head and no
    refinement net."""

    blocks: int = 12
    language_layers: int = 12
    refinement: bool = True
    token_head: bool = False
    dropout: float = 0.0

    @property
    def trunk(self) -> TrunkConfig:
        return TrunkConfig(
            blocks=self.blocks,
            row_width=ROW_WIDTH,
            pair_width=PAIR_WIDTH,
            row_heads=8,
            column_heads=8,
            outer_product_width=32,
            triangle_width=PAIR_WIDTH,
            triangle_heads=4,
            convolution_width=0,
            expansion=4,
            normalize_rows=False,
            dropout=self.dropout,
        )

    @property
    def structure(self) -> StructureConfig:
        return StructureConfig(SINGLE_WIDTH, rounds=8, heads=12, dropout=self.dropout)


class RhoFoldNetwork(nn.Module):
    """Embeddings once, cycles of trunk and structure module, then the rest once."""

    def __init__(self, config: RhoFoldConfig) -> None:
        super().__init__()
        self.config = config
        pair, hidden = PAIR_WIDTH, 4 * PAIR_WIDTH
        self.embedding = AlignmentEmbedding(ROW_WIDTH, pair, config.language_layers)
        self.recycling = Recycling(config.trunk)
        self.trunk = E2Eformer(config.trunk, SINGLE_WIDTH)
        self.structure = StructureModule(config.structure, pair)
        self.atoms = AtomBuilder()
        self.refinement = RefinementNetwork() if config.refinement else None
        self.distance_head = PairHead(
            pair, hidden, DISTANCE_BINS, outputs=len(DISTANCE_ATOMS), symmetric=False
        )
        self.pair_head = PairHead(pair, hidden, 1, symmetric=True)
        self.plddt_head = ResidueHead(SINGLE_WIDTH, PLDDT_BINS)
        self.token_head = (
            Linear(ROW_WIDTH, ALIGNMENT_TOKENS) if config.token_head else None
        )

    def forward(
        self, batch: dict[str, Tensor], cycles: int, tolerance: float | None = None
    ) -> Output:
        """Run on `codes` (B, L), `tokens` (B, K, L) and, if padded, a `mask` (B, L).

        Gradients flow through the last cycle only. Given a `tolerance`, cycles stop
        early once the mean pLDDT (0-100) changes by less than that.
        """
        mask = batch.get("mask")
        rows, pair = self.embedding(batch["tokens"], mask)
        rows, pair = rows.float(), pair.float()

        learning, last, confidence = torch.is_grad_enabled(), None, inf
        for cycle in range(1, cycles + 1):
            with torch.set_grad_enabled(learning and cycle == cycles):
                last, backbone, last_rows = self._cycle(rows, pair, mask, last)
            if tolerance is not None:
                plddt = expected_value(self.plddt_head(backbone.single), 100)
                earlier, confidence = confidence, plddt.mean().item()
                if abs(confidence - earlier) < tolerance:
                    break
        assert last is not None

        with torch.autocast(pair.device.type, enabled=False):
            atoms = self.atoms(batch["codes"], backbone.last_frames, backbone.angles)
            if self.refinement is not None:
                atoms = self.refinement(atoms, batch["codes"], mask)
        return Output(
            backbone=backbone,
            atoms=atoms,
            distances=self.distance_head(last.pair).unflatten(-1, (-1, DISTANCE_BINS)),
            pairs=self.pair_head(last.pair)[..., 0],
            plddt=self.plddt_head(backbone.single),
            tokens=None if self.token_head is None else self.token_head(last_rows),
        )

    def _cycle(
        self, rows: Tensor, pair: Tensor, mask: Tensor | None, last: Recycled | None
    ) -> tuple[Recycled, Backbone, Tensor]:
        if last is not None:
            rows, pair = self.recycling(rows, pair, last)
        rows, pair, single = self.trunk(rows, pair, mask)
        with torch.autocast(pair.device.type, enabled=False):
            backbone = self.structure(single.float(), pair.float(), mask)
        positions = backbone.last_frames.translation
        return Recycled(rows[:, 0], pair, positions), backbone, rows
