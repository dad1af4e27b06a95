"""Density maps in MRC and CCP4 files, placed where ChimeraX shows them."""

import gzip
import re
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gemmi
import numpy as np
from scipy.spatial.transform import Rotation

from e2efold.errors import InputError
from e2efold.formats.text import GZIP_MAGIC, file_suffix, is_file

CCP4_SUFFIXES = (".ccp4", ".map")
"""ChimeraX takes these for CCP4 files, which have no ORIGIN field."""
TOMOGRAM_SUFFIX = ".rec"
"""ChimeraX inverts the unsigned bytes of these, in which matter is dark."""
HEADER = np.dtype(  # type: ignore[call-overload]
    {
        name: (kind, 4 * (word - 1))
        for name, kind, word in [
            ("shape", "3i4", 1),
            ("mode", "i4", 4),
            ("start", "3i4", 5),
            ("sampling", "3i4", 8),
            ("lengths", "3f4", 11),
            ("angles", "3f4", 14),
            ("axes", "3i4", 17),
            ("extension", "i4", 24),
            ("imod_stamp", "i4", 39),
            ("imod_flags", "i4", 40),
            ("origin", "3f4", 50),
            ("signature", "S4", 53),
            ("labels", "S800", 57),
        ]
    }
)
"""The words of MRC2014 (Cheng et al. 2015). gemmi refuses the headers before it."""
MODES = {0: "i1", 1: "i2", 2: "f4", 6: "u2", 12: "f2"}
SIGNATURE, IMOD_STAMP = b"MAP ", 1146047817
FARTHEST_ORIGIN, FARTHEST_START = 1e7, 10
"""In Å, and in widths of the grid. Some programs leave rubbish in these fields."""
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
    """Read an MRC or CCP4 file of any age and byte order, gzipped or not."""
    if not is_file(path):
        raise InputError(f"Cannot read {path}: no such file.")
    try:
        header, values = _read(Path(path).expanduser())
    except (OSError, EOFError, ValueError, MemoryError, zlib.error) as error:
        reason = "too big" if isinstance(error, MemoryError) else error
        raise InputError(
            f"{path} is not a whole MRC or CCP4 map ({reason})."
        ) from error

    suffix, name, notes = file_suffix(path), Path(path).name, []
    if values.dtype == np.int8 and _is_unsigned(header, suffix):
        values = values.view(np.uint8)
        if suffix == TOMOGRAM_SUFFIX:
            values = 255 - values
            notes.append(f"As in ChimeraX, the contrast of {name} is inverted.")

    steps, start, stated = _steps(header, path), header["start"], header["origin"]
    width = int(max(*header["shape"], *header["sampling"]))
    origin = steps @ start * (np.abs(start / width) <= FARTHEST_START).all()
    plausible = stated.any() and (np.abs(stated) < FARTHEST_ORIGIN).all()
    if plausible and header["signature"] == SIGNATURE:
        if suffix not in CCP4_SUFFIXES:
            origin = stated
        elif not np.allclose(stated, origin, atol=0.1):
            notes.append(
                f"As in ChimeraX, the ORIGIN field of {name} is ignored. "
                "To use it, rename the file to end in .mrc."
            )
    transform = np.column_stack([_rotation(header) @ steps, origin])
    return DensityMap(values.astype(np.float32, copy=False), transform, tuple(notes))


def _read(path: Path) -> tuple[np.void, np.ndarray]:
    """The header, and the values by column, row and section."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb"))
        if stream.peek().startswith(GZIP_MAGIC):
            stream = stack.enter_context(gzip.open(stream))
        start = stream.read(HEADER.itemsize)
        if len(start) < HEADER.itemsize:
            raise ValueError("it is cut short")
        # Old files have no machine stamp, but no grid is 65,536 voxels wide.
        order: Any = "<" if 0 < int.from_bytes(start[:4], "little") < 2**16 else ">"
        header = np.frombuffer(start, HEADER.newbyteorder(order))[0]
        shape, skipped = header["shape"].tolist(), int(header["extension"])
        if min(shape) < 1 or max(shape) >= 2**16 or skipped < 0:
            raise ValueError("its header gives no grid")
        if header["mode"] not in MODES:
            raise ValueError(f"mode {header['mode']} is not a density")
        kind = np.dtype(order + MODES[header["mode"]])
        size = kind.itemsize * shape[0] * shape[1] * shape[2]
        content = np.empty(skipped + size, np.uint8)
        count = stream.readinto(content)
    # Early EMDB entries announce an extended header that they do not have.
    if count not in (size, skipped + size):
        raise ValueError("it is cut short")
    return header, content[count - size : count].view(kind).reshape(shape, order="F")


def _is_unsigned(header: np.void, suffix: str) -> bool:
    """Bytes are signed since MRC2000 and in CCP4, unless IMOD's flags say otherwise."""
    if header["signature"] == SIGNATURE and header["imod_stamp"] == IMOD_STAMP:
        return not header["imod_flags"] & 1
    old = header["signature"] != SIGNATURE
    return suffix == TOMOGRAM_SUFFIX or (old and suffix not in CCP4_SUFFIXES)


def _steps(header: np.void, path: str | Path) -> np.ndarray:
    """From one column, row and section to the next, in Å, as columns (3, 3)."""
    lengths, angles, sampling = header["lengths"], header["angles"], header["sampling"]
    if not ((lengths > 0) & np.isfinite(lengths) & (sampling > 0)).all():
        raise InputError(f"The header of {path} gives no voxel size.")
    if not (angles.min() > 0 and 2 * angles.max() < angles.sum() < 360):
        angles = (90, 90, 90)
    axes = header["axes"] - 1 if sorted(header["axes"]) == [1, 2, 3] else [0, 1, 2]
    cell = np.array(gemmi.UnitCell(*lengths, *angles).orth.mat.tolist())
    return (cell / sampling)[:, axes]


def _rotation(header: np.void) -> np.ndarray:
    """ChimeraX saves the turn of a rotated grid in a label: an axis, then degrees."""
    if not (label := ROTATION_LABEL.search(header["labels"])):
        return np.eye(3)
    *axis, angle = map(float, label.groups())
    return Rotation.from_rotvec(angle * np.array(axis), degrees=True).as_matrix()
