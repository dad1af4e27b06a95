"""Angles and frames from points. NaN coordinates give NaN results."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors (..., 3) to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def dihedral(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """The IUPAC torsion angle about b-c in radians, for points (..., 3)."""
    axis = unit(c - b)
    before, after = np.cross(b - a, axis), np.cross(axis, d - c)
    sine = (np.cross(before, after) * axis).sum(-1)
    return np.arctan2(sine, (before * after).sum(-1))


def frame(origin: np.ndarray, on_x: np.ndarray, in_xy: np.ndarray) -> np.ndarray:
    """Rotations (..., 3, 3) whose columns are the axes that three points span."""
    x = unit(on_x - origin)
    z = unit(np.cross(x, in_xy - origin))
    return np.stack([x, np.cross(z, x), z], axis=-1)


def bond_angle(a: np.ndarray, apex: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle a-apex-b in radians, for points (..., 3)."""
    return np.arccos((unit(a - apex) * unit(b - apex)).sum(-1).clip(-1, 1))
