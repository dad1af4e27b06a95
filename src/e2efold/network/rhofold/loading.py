"""From the tensors of a checkpoint in the authors' format to our network."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from e2efold.errors import InputError
from e2efold.network.rhofold.keys import release_keys
from e2efold.network.rhofold.network import RhoFoldConfig, RhoFoldNetwork


class _Uninitialised(TorchFunctionMode):
    """Skips `torch.nn.init`: filling weights that are then replaced takes a second."""

    def __torch_function__(
        self, function: Callable, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(function, "__module__", None) == torch.nn.init.__name__:
            return kwargs["tensor"]
        return function(*args, **(kwargs or {}))


def from_release(tensors: Mapping[str, Tensor], source: str) -> RhoFoldNetwork:
    """Build the network around the tensors, copying only those that it stacks."""
    with _Uninitialised():
        network = RhoFoldNetwork(RhoFoldConfig())
    state = {}
    for key, blank in network.state_dict().items():
        names = release_keys(key)
        shape = (len(blank) // len(names), *blank.shape[1:])
        parts = [_take(tensors, name, shape, source) for name in names]
        state[key] = torch.cat(parts) if len(parts) > 1 else parts[0]
    network.load_state_dict(state, assign=True)
    return network.eval()


def _take(
    tensors: Mapping[str, Tensor], name: str, shape: tuple[int, ...], source: str
) -> Tensor:
    if name not in tensors:
        raise InputError(f"{source} is not a RhoFold+ checkpoint: it lacks {name}.")
    if tensors[name].shape != shape:
        raise InputError(
            f"{source} is not a RhoFold+ checkpoint: {name} has the shape "
            f"{tuple(tensors[name].shape)}, not {shape}."
        )
    return tensors[name].float()
