"""A map on another grid, with no loss of the detail that both grids can hold."""

from itertools import product

import numpy as np
from scipy import ndimage

from e2efold.formats.maps import DensityMap

FINEST_DETAIL = 2.4
"""In Å. It is twice the reader's finest sampling, so finer detail would alias."""
LOBES = 4
"""Of the Lanczos kernel."""


def resampled(
    density: DensityMap,
    solvent: float,
    origin: np.ndarray,
    spacing: float,
    shape: np.ndarray,
) -> np.ndarray:
    """The values less `solvent`, on a grid along x, y and z; 0 outside the map.

    Each of the map's own axes is one matrix product. Only a turned or skewed map then
    needs interpolating in three dimensions.
    """
    order = np.abs(density.transform[:, :3]).argmax(1)
    order = order if len(set(order)) == 3 else np.arange(3)
    values, voxel_sizes = density.values.transpose(order), density.voxel_sizes[order]
    inverse = np.linalg.inv(density.transform[:, order])
    matrix, offset = spacing * inverse, inverse @ (origin - density.transform[:, 3])
    upright = np.allclose(matrix, np.diag(matrix.diagonal()), atol=1e-5)
    if upright:
        steps, low, counts = matrix.diagonal(), offset, shape
    else:
        corners = np.array(list(product((0, 1), repeat=3))) * shape @ matrix.T + offset
        steps, low = spacing / voxel_sizes, corners.min(0).clip(0) - LOBES
        high = np.minimum(corners.max(0), values.shape) + LOBES
        counts = np.ceil((high - low) / steps).astype(int) + 1

    widths = np.maximum(1, max(FINEST_DETAIL / 2, spacing) / voxel_sizes)
    kernels, window = zip(
        *(
            _kernel(
                low[k] + steps[k] * np.arange(counts[k]), values.shape[k], widths[k]
            )
            for k in range(3)
        ),
        strict=True,
    )
    values = np.subtract(values[window], solvent, dtype=np.float32, order="C")
    for kernel in kernels:
        values = np.tensordot(values, kernel, (0, 1))
    if upright:
        return values
    return ndimage.affine_transform(
        values, matrix / steps[:, None], (offset - low) / steps, tuple(shape)
    )


def _kernel(places: np.ndarray, size: int, width: float) -> tuple[np.ndarray, slice]:
    """The weights (n, m) of m of an axis's `size` voxels at n places, and which."""
    reach = LOBES * width
    voxels = np.arange(int(places.min() - reach) - 1, int(places.max() + reach) + 2)
    apart = (places[:, None] - voxels) / width
    weights = np.sinc(apart) * np.sinc(apart / LOBES) * (np.abs(apart) < LOBES)
    weights /= weights.sum(1, keepdims=True)
    inside = (voxels >= 0) & (voxels < size)
    first = max(voxels[0], 0)
    return weights[:, inside].astype(np.float32), slice(first, first + inside.sum())
