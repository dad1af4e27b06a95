"""ViennaRNA under three sets of energy parameters, without its global state."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import RNA

from e2efold.errors import E2EFoldError
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

PARAMETER_SETS = ("Turner2004", "Andronescu2007", "Langdon2018")
SMALLEST_PROBABILITY = 1e-3
"""Rarer pairs count as absent."""

SHAPE_SLOPE, SHAPE_INTERCEPT = 1.8, -0.6
"""In kcal/mol, for Deigan et al.'s pseudo-energy (PNAS 2009)."""
NO_REACTIVITY = -999.0

UNSCALED_LENGTH = 300
"""Up to here a guess at the free energy keeps the partition function in range."""
TYPICAL_ENERGY = -0.4
"""That guess, in kcal/mol a residue."""
FAILED_ENERGY = 9e4
"""ViennaRNA reports an energy above this in place of an error."""


@dataclass(frozen=True, eq=False)
class FoldingProblem:
    """A sequence, and what is known about its structure."""

    sequence: RnaSequence
    shape: np.ndarray | None = None
    """Reactivities, NaN where there are none, shape (L,)."""
    forced: tuple[tuple[int, int], ...] = ()
    """Canonical pairs that do not cross."""
    unpaired: tuple[int, ...] = ()


def ensemble_probabilities(problem: FoldingProblem) -> np.ndarray:
    """Pair probabilities under each parameter set: symmetric, shape (3, L, L)."""
    length = len(problem.sequence)
    probabilities = np.zeros((len(PARAMETER_SETS), length, length), dtype=np.float32)
    energy = TYPICAL_ENERGY * length if length <= UNSCALED_LENGTH else None
    for matrix, name in zip(probabilities, PARAMETER_SETS, strict=True):
        energy = _fill_probabilities(matrix, _compound(problem, name), energy)
    return probabilities


def minimum_energy_pairs(
    problem: FoldingProblem, parameter_set: str = PARAMETER_SETS[0]
) -> BasePairs:
    """The nested structure of lowest free energy."""
    structure, _ = _compound(problem, parameter_set).mfe()
    return BasePairs.from_dot_bracket(structure or "." * len(problem.sequence))


def _fill_probabilities(
    matrix: np.ndarray, compound: RNA.fold_compound, estimate: float | None
) -> float | None:
    """Run McCaskill's algorithm into `matrix`, and return the ensemble's energy.

    It needs a rough free energy for scale. Folding for the minimum takes half as
    long again, so that is done only if `estimate` is missing or too far off.
    """
    scale = compound.mfe()[1] if estimate is None else estimate
    if scale > FAILED_ENERGY:  # strands that cannot bind
        return None
    compound.exp_params_rescale(scale)
    energy = compound.pf()[-1]
    if abs(energy) < FAILED_ENERGY:
        for entry in compound.plist_from_probs(SMALLEST_PROBABILITY):
            i, j = entry.i - 1, entry.j - 1
            matrix[i, j] = matrix[j, i] = min(entry.p, 1.0)
        return energy
    if estimate is None:
        raise E2EFoldError("ViennaRNA's partition function overflowed on this RNA.")
    return _fill_probabilities(matrix, compound, None)


def _compound(problem: FoldingProblem, parameter_set: str) -> RNA.fold_compound:
    compound = RNA.fold_compound(str(problem.sequence))
    energies, weights = _parameters(parameter_set)
    # Unless these match its own, a compound goes back to the process-wide set.
    for details in (energies.model_details, weights.model_details):
        details.window_size = details.max_bp_span = len(problem.sequence)
    compound.params_subst(energies)
    compound.exp_params_subst(weights)
    if problem.shape is not None:
        reactivities = np.nan_to_num(problem.shape, nan=NO_REACTIVITY).tolist()
        from_one = [NO_REACTIVITY, *reactivities]
        compound.sc_add_SHAPE_deigan(from_one, SHAPE_SLOPE, SHAPE_INTERCEPT)
    anywhere = RNA.CONSTRAINT_CONTEXT_ALL_LOOPS
    for i, j in problem.forced:
        compound.hc_add_bp(i + 1, j + 1, anywhere | RNA.CONSTRAINT_CONTEXT_ENFORCE)
    for i in problem.unpaired:
        compound.hc_add_up(i + 1, anywhere)
    return compound


@cache
def _parameters(name: str) -> tuple[RNA.param, RNA.exp_param]:
    """Loading a set is slow and process-wide, so each is loaded once and copied."""
    getattr(RNA, f"params_load_RNA_{name}")()
    try:
        return RNA.param(), RNA.exp_param()
    finally:
        RNA.params_load_RNA_Turner2004()
