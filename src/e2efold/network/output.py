"""What either network gives for a batch: the input of the losses."""

from dataclasses import dataclass

from torch import Tensor

from e2efold.network.structure_module import Backbone

ALIGNED_ERROR_BINS = 32
LARGEST_ALIGNED_ERROR = 32.0
"""In Å."""


@dataclass(frozen=True)
class Output:
    """The last cycle's coordinates and logits. A head that a network lacks is None."""

    backbone: Backbone
    atoms: Tensor
    """In the slots of `molecule.nucleotides`, shape (B, L, SLOTS, 3)."""
    distances: Tensor
    """Shape (B, L, L, atoms, 40)."""
    pairs: Tensor
    """Shape (B, L, L)."""
    plddt: Tensor
    """Shape (B, L, 50)."""
    torsions: Tensor | None = None
    """Shape (B, L, 7, 36)."""
    aligned_error: Tensor | None = None
    """Shape (B, L, L, 32)."""
    tokens: Tensor | None = None
    """For each letter of the alignment, shape (B, K, L, tokens)."""
