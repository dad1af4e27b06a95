"""A small U-Net (Ronneberger et al. 2015) that proposes where nucleotides lie.

It needs only to come near: the examiner moves each proposal into place.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm, silu

from e2efold.cryoem.reader.poses import COMPONENT_SIZE, PoseMixture

CELL = 3
"""The finder's step in voxels of 1 Å. Sugars are further apart than that."""
GUESSES = 3


def _normalised(features: Tensor) -> Tensor:
    """Each cell by itself, so that a tile gives the same result as the whole map."""
    return rms_norm(features.movedim(1, -1), features.shape[1:2], eps=0.1).movedim(
        -1, 1
    )


class Residual(nn.Module):
    """A convolution that widens the view, and one that mixes the channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.wide = nn.Conv3d(width, width, 3, padding=1)
        self.mix = nn.Conv3d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mix(silu(self.wide(_normalised(features))))


class Finder(nn.Module):
    """Works on cells of 3 Å and of 6 Å."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.stem = nn.Conv3d(1, fine, 7, stride=CELL, padding=2)
        self.before = Residual(fine)
        self.down = nn.Conv3d(fine, coarse, 2, stride=2)
        self.middle = nn.Sequential(*(Residual(coarse) for _ in range(3)))
        self.up = nn.ConvTranspose3d(coarse, fine, 2, stride=2)
        self.after = nn.Sequential(Residual(fine), Residual(fine))
        self.heat = nn.Linear(fine, 1)
        self.pose = nn.Sequential(
            nn.Linear(fine, 4 * fine),
            nn.SiLU(),
            nn.Linear(4 * fine, GUESSES * COMPONENT_SIZE),
        )
        nn.init.constant_(self.heat.bias, -4.0)

    def forward(self, volumes: Tensor) -> tuple[Tensor, Tensor]:
        """From volumes (n, x, y, z), whose sides are multiples of 6 voxels.

        Gives each cell's log-odds of holding a sugar, and its features for `poses`.
        """
        fine = self.stem(2 * torch.asinh(volumes[:, None]))
        fine = self.before(fine.contiguous(memory_format=torch.channels_last_3d))
        coarse = self.middle(self.down(_normalised(fine)))
        fine = self.after(fine + self.up(_normalised(coarse)))
        features = _normalised(fine).movedim(1, -1)
        return self.heat(features).squeeze(-1), features

    def poses(self, features: Tensor, cells: Tensor) -> PoseMixture:
        """The nucleotides nearest to cells (n, 3), in the volume's voxels."""
        mixture = PoseMixture.from_outputs(self.pose(features))
        shifts = torch.zeros_like(mixture.centres)
        shifts[..., 0, :] = cell_centres(cells)[:, None]
        return PoseMixture(
            mixture.log_weights, mixture.centres + shifts, mixture.spreads
        )


def cell_centres(cells: Tensor) -> Tensor:
    """In voxels, for indices (..., 3)."""
    return cells * CELL + (CELL - 1) / 2
