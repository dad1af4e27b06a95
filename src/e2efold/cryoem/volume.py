"""The part of a map that a model is fitted to, on a small cubic grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from scipy import ndimage

from e2efold.errors import InputError
from e2efold.formats.maps import DensityMap

Region = tuple[float, float, float, float]
"""The centre and the radius of a sphere, in Å."""

WIDTH_BY_RESOLUTION = 1 / (np.pi * np.sqrt(2))
"""The standard deviation of an atom's image, as in ChimeraX's `molmap`."""
ENVELOPE_BLUR = 3.0
ENVELOPE_LEVEL = 0.3
"""The share of the blurred map's peak at which the molecule's surface is drawn."""
BULK_BLUR = 8.0
MARGIN = 14.0
"""Kept round the envelope, in Å."""
MOST_VOXELS = 200**3


@dataclass(frozen=True, eq=False)
class Volume:
    """Density above the solvent's. Positions count from the centre of the grid."""

    values: np.ndarray
    spacing: float
    resolution: float
    centre: np.ndarray
    """In the map's own frame."""
    notes: tuple[str, ...] = ()

    @classmethod
    def cut(cls, density: DensityMap, resolution: float, region: Region | None) -> Self:
        """Leave out the empty part of the box, and all that is outside `region`."""
        coarse = _binned(density, ENVELOPE_BLUR)
        solvent = float(np.median(coarse.values))
        occupied = _occupied(coarse, solvent, region)
        low, high = occupied.min(0) - MARGIN, occupied.max(0) + MARGIN
        finest = (np.prod(high - low) / MOST_VOXELS) ** (1 / 3)
        spacing = max(float(np.clip(resolution / 5, 1.0, 2.0)), finest)
        shape = np.ceil((high - low) / spacing).astype(int) + 1
        values = _resampled(_binned(density, spacing), low, spacing, shape, solvent)
        centre = low + spacing * (shape - 1) / 2
        if region:
            x, y, z = np.ix_(*map(np.arange, shape))
            at = (np.array(region[:3]) - low) / spacing
            beyond = np.sqrt((x - at[0]) ** 2 + (y - at[1]) ** 2 + (z - at[2]) ** 2)
            values *= (region[3] / spacing + 1 - beyond).clip(0, 1)
        values /= np.abs(values).max()
        return cls(values, spacing, resolution, centre, density.notes)

    @property
    def width(self) -> float:
        """The standard deviation of an atom's image, in Å."""
        return max(self.resolution * WIDTH_BY_RESOLUTION, 0.7 * self.spacing)

    @property
    def middle(self) -> np.ndarray:
        """The index of the grid's centre."""
        return (np.array(self.values.shape) - 1) / 2

    @cached_property
    def envelope(self) -> np.ndarray:
        """Points (n, 3) that fill the molecule evenly."""
        blurred = self.blurred(ENVELOPE_BLUR)[::2, ::2, ::2]
        inside = np.argwhere(blurred > ENVELOPE_LEVEL * blurred.max())
        return (2 * inside - self.middle) * self.spacing

    @property
    def occupied(self) -> float:
        """The volume inside the envelope, in Å³."""
        return len(self.envelope) * (2 * self.spacing) ** 3

    def blurred(self, blur: float) -> np.ndarray:
        """The values under a Gaussian whose standard deviation is `blur` Å."""
        return ndimage.gaussian_filter(
            self.values, blur / self.spacing, mode="constant", truncate=3.5
        )

    def flattened(self) -> Self:
        """Less its local mean, so that shape attracts a model and bulk does not."""
        return replace(self, values=self.values - self.blurred(BULK_BLUR))

    def mirrored(self) -> Self:
        """The map of the other hand."""
        return replace(self, values=self.values[:, :, ::-1])


def _binned(density: DensityMap, spacing: float) -> DensityMap:
    """Average blocks of voxels, up to `spacing` Å wide."""
    values = density.values
    factors = (spacing // density.voxel_sizes).clip(1, np.array(values.shape) // 4)
    for axis in np.argsort(values.strides)[::-1]:  # the first pass is the costly one
        if (factor := int(factors[axis])) > 1:
            slabs = np.moveaxis(values, axis, 0)
            end = len(slabs) // factor * factor
            parts = (slabs[k:end:factor] / np.float32(factor) for k in range(factor))
            values = np.moveaxis(np.asarray(sum(parts)), 0, axis)
    steps = density.transform[:, :3]
    origin = density.transform[:, 3] + steps @ (factors - 1) / 2
    return DensityMap(
        values.astype(np.float32), np.column_stack([steps * factors, origin])
    )


def _occupied(density: DensityMap, solvent: float, region: Region | None) -> np.ndarray:
    """The positions (n, 3) of the voxels that hold molecules rather than specks."""
    blurred = ndimage.gaussian_filter(
        density.values - solvent, ENVELOPE_BLUR / density.voxel_sizes, mode="constant"
    )
    peak = blurred.max()
    if peak < -blurred.min() / 2:
        raise InputError("The map's contrast is inverted: its molecule is negative.")
    if region:
        indices = np.argwhere(blurred > 0.05 * peak)
        outside = np.linalg.norm(_positions(density, indices) - region[:3], axis=1)
        if not (outside <= region[3]).any():
            x, y, z = _positions(density, indices).mean(0)
            raise InputError(
                "The region holds no density. The map's is centred on "
                f"{x:.0f},{y:.0f},{z:.0f}."
            )
        kept = tuple(indices[outside <= region[3]].T)
        within = np.zeros_like(blurred)
        within[kept] = blurred[kept]
        blurred = within
    labels, _ = ndimage.label(blurred > ENVELOPE_LEVEL * blurred.max())
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    return _positions(density, np.argwhere((sizes > 0.1 * sizes.max())[labels]))


def _positions(density: DensityMap, indices: np.ndarray) -> np.ndarray:
    return indices @ density.transform[:, :3].T + density.transform[:, 3]


def _resampled(
    density: DensityMap,
    origin: np.ndarray,
    spacing: float,
    shape: np.ndarray,
    solvent: float,
) -> np.ndarray:
    """Cubic interpolation, which reads only the voxels that it needs."""
    inverse = np.linalg.inv(density.transform[:, :3])
    matrix, offset = spacing * inverse, inverse @ (origin - density.transform[:, 3])
    corners = np.array(list(product((0, 1), repeat=3))) * shape @ matrix.T + offset
    low = (corners.min(0) - 3).clip(0).astype(int)
    part = density.values[tuple(map(slice, low, corners.max(0).astype(int) + 4))]
    return ndimage.affine_transform(part - solvent, matrix, offset - low, tuple(shape))
