"""The `rhofold` network behind the interface that the pipeline uses."""

from math import ceil

import numpy as np
import torch

from e2efold.molecule.estimate import Estimate
from e2efold.molecule.structure import Structure
from e2efold.network.devices import inference
from e2efold.network.interface import Confidence, Evidence
from e2efold.network.rhofold.features import MAX_ROWS, OTHER_TOKEN, tokenize
from e2efold.network.rhofold.network import RhoFoldNetwork

CYCLES = 10
"""As in the authors' release."""
LONG = 200
"""Longer RNAs carry a note, as with `compact`."""
CONVERGED_PLDDT = 0.5
"""A smaller change of the mean pLDDT (0-100) in one cycle counts as convergence."""
HIDDEN_LETTERS = 0.05
"""The share of an alignment's letters that a random sample does not see."""


class RhoFoldModel:
    """Implements `interface.Model`. It computes in float32 on every device."""

    kind = "rhofold"
    uses = frozenset({"alignment", "convergence"})

    def length_notes(self, length: int) -> tuple[str, ...]:
        if length <= LONG:
            return ()
        return (f"We have not measured rhofold's accuracy, at {length:,} nt or below.",)

    def __init__(
        self, network: RhoFoldNetwork, name: str, device: str | torch.device
    ) -> None:
        self.name, self.device = name, str(device)
        self.network = network.to(device).eval()

    def estimate(
        self,
        evidence: Evidence,
        *,
        recycles: int | None = None,
        seed: int | None = None,
        converge: bool = False,
    ) -> Estimate:
        """With `converge`, cycles stop once the pLDDT settles, as in the paper."""
        sequence = evidence.sequence
        tokens = tokenize(evidence.alignment[:MAX_ROWS] or [sequence.letters])
        if seed is not None:
            tokens = _perturb(tokens, np.random.default_rng(seed))
        arrays = {"codes": sequence.codes, "tokens": tokens}
        cycles = CYCLES if recycles is None else max(recycles, 1)
        with inference(self.device, len(sequence)):
            batch = {
                k: torch.tensor(v[None], device=self.device) for k, v in arrays.items()
            }
            output = self.network(batch, cycles, CONVERGED_PLDDT if converge else None)
            return output.estimate(sequence)

    def assess(self, estimate: Estimate, structure: Structure) -> Confidence:
        """Refinement stays close to the network's atoms, so their pLDDT holds."""
        return Confidence(estimate.structure.b_factors)


def _perturb(tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Keep a random half of the homologs, and hide a few letters of every row."""
    homologs = 1 + random.permutation(len(tokens) - 1)[: len(tokens) // 2]
    tokens = tokens[[0, *homologs]]
    length = tokens.shape[1]
    for row in tokens:
        row[random.permutation(length)[: ceil(HIDDEN_LETTERS * length)]] = OTHER_TOKEN
    return tokens
