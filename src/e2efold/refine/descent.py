"""L-BFGS (Nocedal 1980) on many independent starts at once."""

from collections import deque
from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From variables (..., B) to B energies and their gradient (..., B)."""
Preconditioner = Callable[[np.ndarray], np.ndarray]
"""Applies a rough inverse Hessian to a gradient."""

MEMORY = 6
"""How many past steps shape the next. Nocedal advises from 3 to 7."""
GROWTH, SHRINKAGE = 2, 0.4
"""Of the longest step allowed, after one that succeeds and after one that fails."""


def descend(
    objective: Objective,
    start: np.ndarray,
    steps: int,
    precondition: Preconditioner,
    longest_step: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Lower each start's energy, and return the variables (..., B) and energies (B,).

    There is no line search: a step that fails is dropped and the next one is shorter,
    so all starts keep pace.
    """
    position = start
    energy, gradient = objective(position)
    history: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    reach = np.full_like(energy, longest_step)
    scale = np.ones_like(energy)
    for _ in range(steps):
        step, shares = -gradient, []
        for moved, change, weight in reversed(history):
            shares.append(weight * _dot(moved, step))
            step = step - shares[-1] * change
        step = scale * precondition(step)
        for moved, change, weight in history:
            step += (shares.pop() - weight * _dot(change, step)) * moved
        length = np.abs(step).reshape(-1, len(energy)).max(0) + 1e-12
        step *= np.minimum(1, reach / length)

        new_energy, new_gradient = objective(position + step)
        change = new_gradient - gradient
        curvature = _dot(step, change)
        convex = curvature > 1e-9
        history.append((step, change, convex / np.maximum(curvature, 1e-9)))
        size = np.maximum(_dot(change, precondition(change)), 1e-12)
        scale = np.where(convex, curvature / size, scale)

        better = new_energy <= energy
        position = position + better * step
        gradient = gradient + better * change
        energy = np.where(better, new_energy, energy)
        reach = np.where(better, GROWTH * reach, SHRINKAGE * np.minimum(reach, length))
        reach = reach.clip(1e-4, longest_step)
    return position, energy


def compliance(springs: np.ndarray, grounding: np.ndarray | float) -> np.ndarray:
    """How n points yield to forces, if joined by springs (n, n) and each held in place.

    As a preconditioner it lets a helix move as a whole, not one atom after another.
    """
    springs = springs + springs.T
    hessian = np.diag(springs.sum(1) + grounding) - springs
    return np.linalg.inv(hessian).astype(np.float32)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    starts = a.shape[-1]
    if starts == 1:
        return np.vdot(a, b)
    return np.einsum("nb,nb->b", a.reshape(-1, starts), b.reshape(-1, starts))
