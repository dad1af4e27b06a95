"""How well a model explains a map: as an energy, and as a correlation to report."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from e2efold.cryoem.volume import Volume
from e2efold.molecule.chemistry import ELEMENTS
from e2efold.molecule.nucleotides import C5, GLYCOSIDIC_N, SLOTS
from e2efold.molecule.structure import Structure
from e2efold.refine.terms import column

ELECTRONS = np.select([element == ELEMENTS for element in "CNOP"], [6.0, 7, 8, 15])
"""In each slot of each base code, shape (5, SLOTS)."""
GROUPS = np.eye(3)[np.searchsorted([C5, GLYCOSIDIC_N], range(SLOTS), "right")].T
"""Which slots make up the phosphate, the sugar and the base. Shape (3, SLOTS)."""
GROUP_VARIANCE = 1.0
RESIDUE_VARIANCE = 4.5
"""Of the atoms about their group's or residue's centre, along one axis, in Å²."""


class Agreement(NamedTuple):
    """Of a model with a map."""

    correlation: float
    """Pearson's r, as Phenix's CC_mask."""
    residue_correlations: np.ndarray
    residue_levels: np.ndarray
    """The strength of each residue's density, where 1 is the model's median."""


class Field:
    """A blurred map, read by trilinear interpolation."""

    def __init__(self, volume: Volume, blur: float) -> None:
        values = volume.blurred(blur)
        self._flat = np.ascontiguousarray(values, dtype=np.float32).ravel()
        self._strides = np.array([values[0].size, values.shape[2], 1])
        self._middle = volume.middle.astype(np.float32)[:, None, None]
        self._spacing = np.float32(volume.spacing)

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        place = (points / self._spacing + self._middle).clip(0, 2 * self._middle - 1e-3)
        corner = np.floor(place)
        i, j, k = corner.astype(np.intp)
        return i * self._strides[0] + j * self._strides[1] + k, place - corner

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """A quick, rough reading at points (3, N, B)."""
        return self._flat.take(self._cells(points + self._spacing / 2)[0])

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values (N, B) at points (3, N, B), and their gradient."""
        index, parts = self._cells(points)
        offsets = np.array(list(product((0, 1), repeat=3))) @ self._strides
        corners = np.stack([self._flat[k:].take(index, mode="clip") for k in offsets])
        # Halve the corners along each axis in turn, carrying the slopes found so far.
        layers = corners[None]
        for part in parts:
            low, high = np.split(layers, 2, axis=1)
            rise = high - low
            layers = np.concatenate([low + part * rise, rise[:1]])
        return layers[0, 0], layers[1:, 0] / self._spacing


class Misfit:
    """Minus the log of the correlation between a model's image and the map.

    With Gaussian atoms no image need be drawn. Its product with the map is a sum of
    readings of a `Field`, and its norm is a sum over pairs of lumps of points. That
    norm is what makes a model fill the density rather than pile up at its peak.
    """

    def __init__(
        self,
        field: Field,
        masses: np.ndarray,
        lumps: np.ndarray,
        lump_variance: float,
    ) -> None:
        """Point n has `masses[n]` and is part of lump `lumps[n]`; shapes (N,)."""
        self.field, self.variance = field, lump_variance
        self._points = np.flatnonzero(masses)
        masses, lumps = masses[self._points] / masses.sum(), lumps[self._points]
        self._masses, totals = column(masses), np.bincount(lumps, masses)
        shares = (masses / totals[lumps]).astype(np.float32)
        self._pool = csr_array((shares, (lumps, np.arange(len(lumps)))))
        self._unpool = self._pool.T
        self._lump_masses = column(totals)
        self._scale = np.float32((2 * lump_variance) ** -0.5)

    def __call__(self, points: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        points = points.take(self._points, axis=1)
        values, slopes = self.field(points)
        product = np.maximum((self._masses * values).sum(0), 1e-3)
        slopes *= -self._masses / product

        centres = self._centres(points)
        sums = self._overlaps(centres)
        norm, pushes = sums[..., 3].sum(-1), sums[..., :3] - sums[..., 3:] * centres
        for axis in range(3):
            slopes[axis] += self._unpool @ (pushes[..., axis].T * (self._scale / norm))
        gradient[:, self._points] += slopes
        return 0.5 * np.log(norm) - np.log(product)

    def shortfalls(self, points: np.ndarray) -> np.ndarray:
        """How far the model's image exceeds the map at each point, shape (N, B).

        It is 1 or so in the solvent and where two parts claim the same density.
        """
        values, _ = self.field(points)
        overlaps = self._overlaps(self._centres(points))[..., 3].T
        image = self._unpool @ (overlaps / self._lump_masses / overlaps.sum(0))
        return image - values / (self._masses * values).sum(0).clip(1e-3)

    def _centres(self, points: np.ndarray) -> np.ndarray:
        """Of the lumps, in units of their width. Shape (B, n, 3)."""
        return self._scale * np.stack([(self._pool @ axis).T for axis in points], -1)

    def _overlaps(self, centres: np.ndarray) -> np.ndarray:
        """For each lump, Σ m m' exp(-d² / 2) (x', y', z', 1). Shape (B, n, 4)."""
        halves = -0.5 * (centres * centres).sum(-1, keepdims=True)
        ones = np.ones_like(halves)
        left = np.concatenate([centres, halves, ones], axis=-1)
        right = np.concatenate([centres, ones, halves], axis=-1).swapaxes(1, 2).copy()
        moments = self._lump_masses * np.concatenate([centres, ones], axis=-1)
        sums = np.empty_like(moments)
        starts = max(1, 2**17 // centres.shape[1] ** 2)  # as many as stay in the cache
        for first in range(0, len(centres), starts):
            some = slice(first, first + starts)
            overlaps = left[some] @ right[some]
            np.exp(overlaps.clip(-30, 1, out=overlaps), out=overlaps)  # no subnormals
            sums[some] = overlaps @ moments[some]
        return sums * self._lump_masses


def agreement(structure: Structure, volume: Volume) -> Agreement:
    """Compare the map and the model's image in the voxels near the model."""
    present = structure.atom_mask
    atoms = (structure.coordinates[present] - volume.centre) / volume.spacing
    atoms += volume.middle
    reach = max(3.0, 2 * volume.width) / volume.spacing
    low = np.floor(atoms.min(0) - 2 * reach)
    shape = tuple(np.ceil(atoms.max(0) + 2 * reach - low).astype(int))
    masses = ELECTRONS[structure.sequence.codes][present]
    image = _image(atoms - low, masses, shape, volume.width / volume.spacing)

    voxels = np.argwhere(image > 0)
    distances, nearest = KDTree(atoms - low).query(voxels, distance_upper_bound=reach)
    voxels, nearest = voxels[distances <= reach], nearest[distances <= reach]
    model = image[tuple(voxels.T)]
    observed = ndimage.map_coordinates(volume.values, (voxels + low).T, order=0)
    owners = np.nonzero(present)[0][nearest]
    overall = _pearson(model, observed, np.zeros_like(owners), 1)
    found, expected = (
        np.bincount(owners, model * values, len(structure))
        for values in (observed, model)
    )
    levels = found / expected.clip(1e-12)
    return Agreement(
        float(overall[0]),
        _pearson(model, observed, owners, len(structure)),
        levels / max(np.median(levels), 1e-12),
    )


def _image(
    atoms: np.ndarray, masses: np.ndarray, shape: tuple[int, ...], width: float
) -> np.ndarray:
    """Gaussian atoms (n, 3) on a grid. All lengths are in voxels."""
    reach = int(np.ceil(2.5 * width))
    steps = np.round(atoms).astype(int)[..., None] + np.arange(-reach, reach + 1)
    x, y, z = np.exp(-0.5 * ((steps - atoms[..., None]) / width) ** 2).swapaxes(0, 1)
    i, j, k = steps.swapaxes(0, 1)
    voxels = i[:, :, None, None], j[:, None, :, None], k[:, None, None]
    index = np.ravel_multi_index(voxels, shape, mode="clip")
    values = np.einsum("n,ni,nj,nk->nijk", masses, x, y, z)
    return np.bincount(index.ravel(), values.ravel(), np.prod(shape)).reshape(shape)


def _pearson(a: np.ndarray, b: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """Within each of `size` groups; 0 where either side is flat."""
    counts = np.bincount(groups, minlength=size).clip(1)
    a, b = (v - (np.bincount(groups, v, size) / counts)[groups] for v in (a, b))
    ab, aa, bb = (np.bincount(groups, v, size) for v in (a * b, a * a, b * b))
    return ab / np.sqrt(aa * bb + 1e-12)
