"""Muon (Jordan et al. 2024) for hidden matrices, AdamW for everything else."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from e2efold.training.recipe import Recipe

MOMENTUM = 0.95
ADAM_BETAS = (0.9, 0.98)
SMALLEST_MATRIX_SIDE = 16
LARGEST_GRADIENT = 2.0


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


class Optimizer:
    """Takes all gradients as one vector, in the order of `parameters`.

    Matrices of one shape lie together in it, so a step needs few kernels.
    """

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.recipe = recipe
        groups: dict[tuple[int, int], list[Tensor]] = defaultdict(list)
        others: list[Tensor] = []
        for parameter in network.parameters():
            shape = (len(parameter), parameter[0].numel())
            if recipe.muon_rate and min(shape) >= SMALLEST_MATRIX_SIDE:
                groups[shape].append(parameter)
            else:
                others.append(parameter)
        self.shapes = [(len(members), *shape) for shape, members in groups.items()]
        self.parameters = [p for members in groups.values() for p in members] + others
        self.sizes = [parameter.numel() for parameter in self.parameters]
        self.parts = [n * rows * columns for n, rows, columns in self.shapes]
        self.parts.append(sum(parameter.numel() for parameter in others))
        self.state = {
            "mean": others[0].new_zeros(sum(self.sizes)),
            "square": others[0].new_zeros(self.parts[-1]),
        }

    @torch.no_grad()
    def step(self, gradient: Tensor, number: int, scale: float) -> None:
        """Take step `number`, from 1, with the recipe's rates times `scale`."""
        recipe = self.recipe
        gradient = gradient.nan_to_num(0.0, 0.0, 0.0)
        gradient *= (LARGEST_GRADIENT / gradient.norm().clamp(min=1e-9)).clamp(max=1)
        *gradients, rest = gradient.split(self.parts)
        *means, mean = self.state["mean"].split(self.parts)

        updates = []
        for shape, own, momentum in zip(self.shapes, gradients, means, strict=True):
            ahead = own.lerp(momentum.lerp_(own, 1 - MOMENTUM), MOMENTUM).view(shape)
            rate = recipe.muon_rate * max(1, shape[1] / shape[2]) ** 0.5
            updates.append((orthogonalized(ahead) * rate).flatten())

        first, second = ADAM_BETAS
        mean.lerp_(rest, 1 - first)
        square = self.state["square"].lerp_(rest.square(), 1 - second)
        spread = (square / (1 - second**number)).sqrt() + 1e-8
        updates.append(mean / spread * (recipe.adam_rate / (1 - first**number)))

        decay = 1 - scale * recipe.weight_decay * (recipe.muon_rate or recipe.adam_rate)
        torch._foreach_mul_([p for p in self.parameters if p.ndim > 1], decay)
        flat = [parameter.view(-1) for parameter in self.parameters]
        torch._foreach_sub_(flat, torch.cat(updates).split(self.sizes), alpha=scale)
