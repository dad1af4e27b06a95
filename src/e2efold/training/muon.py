"""Muon (Jordan et al. 2024): momentum, orthogonalised for each matrix.

Torch's own needs version 2.9, and bfloat16 products, which many CPUs lack.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
SMALLEST_MATRIX_SIDE = 16
"""Thinner matrices are read-outs and inputs, which do better under AdamW."""


def is_matrix(parameter: Tensor) -> bool:
    """Whether Muon should train it."""
    return min(len(parameter), parameter[0].numel()) >= SMALLEST_MATRIX_SIDE


def orthogonalized(matrices: Tensor) -> Tensor:
    """Bring the singular values of matrices (n, rows, columns) near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):  # Newton-Schulz
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Matrices of one shape are taken together, so that a step needs few kernels."""

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float
    ) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.flatten(1).shape, []).append(matrix)
        groups = [{"params": members} for members in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})
        for members in by_shape.values():
            for matrix in members:
                self.state[matrix]["momentum"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradients = [matrix.grad for matrix in matrices]
            momenta = [self.state[matrix]["momentum"] for matrix in matrices]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            ahead = torch._foreach_lerp(gradients, momenta, MOMENTUM)
            updates = orthogonalized(torch.stack([own.flatten(1) for own in ahead]))
            rate = group["lr"] * max(1, updates.shape[1] / updates.shape[2]) ** 0.5
            shaped = [
                u.reshape(m.shape) for u, m in zip(updates, matrices, strict=True)
            ]
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(matrices, shaped, alpha=rate)
