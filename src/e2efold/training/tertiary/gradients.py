"""One batch's gradient. On a GPU, a step is recorded once and then replayed."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from e2efold.network.compact.features import Batch
from e2efold.network.devices import has_bfloat16
from e2efold.network.trunk import E2Eformer
from e2efold.training.recipe import LossWeights
from e2efold.training.tertiary.losses import all_losses

Result = tuple[Tensor, dict[str, Tensor]]
"""All gradients as one vector, and the losses."""


@contextmanager
def compiled(trunk: E2Eformer) -> Iterator[None]:
    """Compile one block for all blocks and all lengths."""
    from torch.fx.experimental import _config as shapes

    for block in trunk.blocks:
        block.compile(dynamic=True)
    # A length that happens to equal a width must not be taken to be that width.
    shapes.use_duck_shape = False
    with sdpa_kernel(SDPBackend.MATH):
        yield


@dataclass
class Gradients:
    """Runs the network forwards and backwards."""

    network: nn.Module
    parameters: Sequence[Tensor]
    weights: LossWeights

    @property
    def device(self) -> torch.device:
        return self.parameters[0].device

    def __call__(self, batch: Batch, cycles: int) -> Result:
        return self._compute({k: v.to(self.device) for k, v in batch.items()}, cycles)

    def _compute(self, batch: Batch, cycles: int) -> Result:
        with self._precision():
            output = self.network(batch, cycles)
        losses = all_losses(output, batch, self.weights)
        parts = torch.autograd.grad(
            losses["total"], self.parameters, materialize_grads=True
        )
        gradient = torch.cat([part.detach().flatten() for part in parts])
        return gradient, {name: loss.detach() for name, loss in losses.items()}

    def _precision(self) -> AbstractContextManager:
        if not has_bfloat16(self.device):
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)


@dataclass
class GraphedGradients(Gradients):
    """For batches of a few fixed shapes. A small network's time is otherwise spent
    launching kernels. A result holds only until the next call."""

    graphs: dict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, Batch, Result]] = field(
        default_factory=dict
    )

    def __call__(self, batch: Batch, cycles: int) -> Result:
        key = (*batch["mask"].shape, cycles)
        if key not in self.graphs:
            self.graphs[key] = self._record(batch, cycles)
        graph, inputs, result = self.graphs[key]
        for name, tensor in inputs.items():
            tensor.copy_(batch[name], non_blocking=True)
        graph.replay()
        return result

    def _record(
        self, batch: Batch, cycles: int
    ) -> tuple[torch.cuda.CUDAGraph, Batch, Result]:
        inputs = {name: tensor.to(self.device) for name, tensor in batch.items()}
        self._compute(inputs, cycles)  # compiles, and lets the libraries choose kernels
        pool = next((graph.pool() for graph, _, _ in self.graphs.values()), None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):
            result = self._compute(inputs, cycles)
        return graph, inputs, result
