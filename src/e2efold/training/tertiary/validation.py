"""Scoring a network on held-out structures while it trains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from e2efold.molecule.estimate import DISTOGRAM_ATOMS
from e2efold.molecule.nucleotides import C3
from e2efold.network.compact.features import Batch
from e2efold.scoring.metrics import lddt, tm_score
from e2efold.training.tertiary.losses import distances


@dataclass(frozen=True)
class Validation:
    """Fixed batches, in named views such as with and without templates."""

    views: dict[str, Sequence[Batch]]

    @torch.no_grad()
    def scores(self, network: nn.Module, cycles: int) -> dict[str, float]:
        """Each view's mean distogram loss, and TM-score and lDDT with no refinement."""
        device = next(network.parameters()).device
        scores = {}
        for view, batches in self.views.items():
            rows = []
            for stored in batches:
                batch = {name: tensor.to(device) for name, tensor in stored.items()}
                output = network(batch, cycles)
                loss = distances(output, batch).item()
                natives = stored["atoms"].where(stored["atom_mask"][..., None], np.nan)
                for model, native in zip(output.atoms.cpu(), natives, strict=True):
                    rows.append((loss, *_accuracy(model.numpy(), native.numpy())))
            means = np.nanmean(rows, axis=0).tolist()
            for name, mean in zip(("distances", "tm", "lddt"), means, strict=True):
                scores[f"{view}_{name}"] = mean
        return scores


def merit(scores: dict[str, float]) -> float:
    """What a checkpoint is chosen by: TM-score and lDDT, over all views."""
    return sum(v for name, v in scores.items() if name.endswith(("_tm", "_lddt")))


def _accuracy(model: np.ndarray, native: np.ndarray) -> tuple[float, float]:
    local = lddt(model[:, DISTOGRAM_ATOMS], native[:, DISTOGRAM_ATOMS])
    return tm_score(model[:, C3], native[:, C3]), local.overall
