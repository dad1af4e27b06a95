"""Least-squares superposition (Kabsch 1976)."""

import numpy as np


def best_rotation(covariance: np.ndarray) -> np.ndarray:
    """Proper rotations (..., 3, 3) for sums of fixed x mobileᵀ over centred points."""
    u, _, vt = np.linalg.svd(covariance)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def superpose(mobile: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation and translation that lay points (..., 3) on their counterparts.

    They act as x -> rotation @ x + translation. NaN points take no part.
    """
    mobile, fixed = _shared_points(mobile, fixed)
    start, end = mobile.mean(axis=0), fixed.mean(axis=0)
    rotation = best_rotation((fixed - end).T @ (mobile - start))
    return rotation, end - rotation @ start


def rmsd(first: np.ndarray, second: np.ndarray) -> float:
    """Root-mean-square distance between points (..., 3) where they lie."""
    first, second = _shared_points(first, second)
    return float(np.sqrt(np.square(first - second).sum(axis=-1).mean()))


def superposed_rmsd(mobile: np.ndarray, fixed: np.ndarray) -> float:
    """The least `rmsd` that a rigid motion can reach."""
    rotation, translation = superpose(mobile, fixed)
    return rmsd(mobile @ rotation.T + translation, fixed)


def _shared_points(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    present = ~np.isnan(a + b).any(axis=-1)
    return a[present].astype(float), b[present].astype(float)
