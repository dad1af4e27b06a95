"""Density maps in MRC and CCP4 files, placed where ChimeraX shows them."""

import re
from dataclasses import dataclass
from pathlib import Path

import gemmi
import numpy as np
from scipy.spatial.transform import Rotation

from e2efold.errors import InputError
from e2efold.formats.text import file_suffix, is_file

CCP4_SUFFIXES = (".ccp4", ".map")
"""ChimeraX takes these for CCP4 files, which have no ORIGIN field."""
ROTATION_LABEL = re.compile(rb"Chimera rotation:" + rb" +(-?\d+\.?\d*)" * 4)
VOXEL_SIZES = (0.1, 50.0)
"""The limits of what is plausible, in Å."""


@dataclass(frozen=True, eq=False)
class DensityMap:
    """Values on a grid, which may be skewed, rotated and shifted."""

    values: np.ndarray
    """Three-dimensional, in any order of axes."""
    transform: np.ndarray
    """`values[i, j, k]` lies at `transform @ (i, j, k, 1)`, in Å. Shape (3, 4)."""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.values.ndim != 3 or min(self.values.shape) < 4:
            size = " x ".join(map(str, self.values.shape))
            raise InputError(f"The map is not a volume: its grid is {size}.")
        voxel = abs(np.linalg.det(np.nan_to_num(self.transform[:, :3]))) ** (1 / 3)
        if not VOXEL_SIZES[0] <= voxel <= VOXEL_SIZES[1]:
            raise InputError(f"The map's voxel size, {voxel:.3g} Å, cannot be right.")
        lowest, highest = self.values.min(), self.values.max()
        if not np.isfinite([lowest, highest]).all():
            raise InputError("The map holds values that are not numbers.")
        if lowest == highest:
            raise InputError(f"The map is empty: every voxel is {lowest:g}.")

    @property
    def voxel_sizes(self) -> np.ndarray:
        """Along each axis of `values`, in Å."""
        return np.linalg.norm(self.transform[:, :3], axis=0)

    def moved(self, rotation: np.ndarray, translation: np.ndarray) -> "DensityMap":
        """Apply x -> rotation @ x + translation."""
        transform = rotation @ self.transform
        transform[:, 3] += translation
        return DensityMap(self.values, transform, self.notes)


def read_map(path: str | Path) -> DensityMap:
    """Read an MRC or CCP4 file, gzipped or not."""
    if not is_file(path):
        raise InputError(f"Cannot read {path}: no such file.")
    try:
        file = gemmi.read_ccp4_map(str(Path(path).expanduser()))
    except (RuntimeError, OSError, ValueError, IndexError, MemoryError) as error:
        reason = (
            str(error).splitlines()[0].partition(":")[0] if str(error) else "too big"
        )
        raise InputError(
            f"{path} is not a whole MRC or CCP4 map ({reason})."
        ) from error

    lengths, angles = _floats(file, 11), _floats(file, 14)
    sampling, axes = _integers(file, 8), _integers(file, 17) - 1
    if not (
        (lengths > 0).all() and np.isfinite(lengths).all() and (sampling > 0).all()
    ):
        raise InputError(f"The header of {path} gives no voxel size.")
    if not ((angles > 0) & (angles < 180)).all():
        angles[:] = 90
    cell = np.array(gemmi.UnitCell(*lengths, *angles).orth.mat.tolist())
    steps = (cell / sampling)[:, axes]

    origin, notes = steps @ _integers(file, 5), []
    stated = _floats(file, 50)
    if stated.any() and (np.abs(stated) < 1e7).all():
        if file_suffix(path) not in CCP4_SUFFIXES:
            origin = stated
        elif not np.allclose(stated, origin, atol=0.1):
            notes.append(
                f"As in ChimeraX, the ORIGIN field of {Path(path).name} is ignored. "
                "To use it, rename the file to end in .mrc."
            )
    transform = np.column_stack([_rotation(file) @ steps, origin])
    return DensityMap(file.grid.array, transform, tuple(notes))


def _floats(file: gemmi.Ccp4Map, word: int) -> np.ndarray:
    return np.array([file.header_float(word + k) for k in range(3)])


def _integers(file: gemmi.Ccp4Map, word: int) -> np.ndarray:
    return np.array([file.header_i32(word + k) for k in range(3)])


def _rotation(file: gemmi.Ccp4Map) -> np.ndarray:
    """ChimeraX saves the turn of a rotated grid in a label: an axis, then degrees."""
    if not (label := ROTATION_LABEL.search(file.ccp4_header)):
        return np.eye(3)
    *axis, angle = map(float, label.groups())
    return Rotation.from_rotvec(angle * np.array(axis), degrees=True).as_matrix()
