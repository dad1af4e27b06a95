"""What either network gives for a batch: the input of the losses."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from e2efold.molecule.estimate import Estimate
from e2efold.molecule.nucleotides import ATOM_MASK
from e2efold.molecule.pairs import CAN_PAIR
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.network.heads import expected_value
from e2efold.network.structure_module import Backbone

ALIGNED_ERROR_BINS = 32
LARGEST_ALIGNED_ERROR = 32.0
"""In Å, so that a bin is 1 Å wide."""


@dataclass(frozen=True)
class Output:
    """The last cycle's coordinates and logits. A head that a network lacks is None."""

    backbone: Backbone
    atoms: Tensor
    """In the slots of `molecule.nucleotides`, shape (B, L, SLOTS, 3)."""
    distances: Tensor
    """Shape (B, L, L, atoms, 40), or with one axis for the pairs i <= j."""
    pairs: Tensor
    """Shape (B, L, L)."""
    plddt: Tensor
    """Shape (B, L, 50)."""
    torsions: Tensor | None = None
    """Shape (B, L, 7, 36)."""
    aligned_error: Tensor | None = None
    """Shape (B, L, L, 32)."""
    families: Tensor | None = None
    """Shape (B, L, L, 19)."""
    tokens: Tensor | None = None
    """For each letter of the alignment, shape (B, K, L, tokens)."""

    def estimate(self, sequence: RnaSequence) -> Estimate:
        """The atoms, pLDDT and pairs of a batch that is one unpadded RNA."""
        codes = sequence.codes
        atoms = self.atoms[0].cpu().double().numpy()
        atoms[~ATOM_MASK[codes]] = np.nan
        plddt = expected_value(self.plddt[0], 100).cpu().double().numpy()
        pairs = self.pairs[0].float().sigmoid().cpu().numpy()
        pairs *= CAN_PAIR[codes[:, None], codes] & ~np.eye(len(codes), dtype=bool)
        structure = Structure.from_coordinates(sequence, atoms)
        return Estimate(replace(structure, b_factors=plddt), (pairs + pairs.T) / 2)
