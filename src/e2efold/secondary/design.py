"""Figures for designers: a structure's free energy, and how well a target forms.

They are of the bare sequence under Turner 2004 at 37 °C, as RNAeval and RNAfold give
them: probing data, constraints and families play no part.
"""

import math
from dataclasses import dataclass

import numpy as np

from e2efold.molecule.pairs import CAN_PAIR, UNPAIRED, BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.candidates import SHORTEST_HAIRPIN
from e2efold.secondary.thermodynamics import (
    FAILED_ENERGY,
    FoldingProblem,
    ensemble_probabilities,
)
from e2efold.secondary.vienna import RT, TURNER, fold_compound


@dataclass(frozen=True)
class TargetScores:
    """How well a sequence takes a wanted structure."""

    probability: float | None
    """Of exactly that structure at equilibrium; None for a pseudoknot."""
    ensemble_defect: float
    """The expected share of bases that are paired otherwise, from 0 to 1."""
    free_energy: float | None
    """As `free_energy` gives it."""


def free_energy(sequence: RnaSequence, pairs: BasePairs) -> float | None:
    """In kcal/mol, without any pseudoknot. None if the structure cannot form."""
    if _impossible_pair(sequence, pairs):
        return None
    nested = (pairs.layers() or [pairs])[0]
    energy = fold_compound(str(sequence), evaluating=True).eval_structure(
        nested.dot_bracket()
    )
    return round(energy, 2) if energy < FAILED_ENERGY else None


def score_target(
    sequence: RnaSequence, target: BasePairs, predicted: np.ndarray
) -> tuple[TargetScores, tuple[str, ...]]:
    """The scores, and notes. `predicted`, (L, L), stands in for a pseudoknot's."""
    energy, notes = free_energy(sequence, target), []
    if impossible := _impossible_pair(sequence, target):
        i, j = impossible
        notes.append(
            f"The target pairs {sequence.letters[i]}{i + 1} with "
            f"{sequence.letters[j]}{j + 1}, which cannot pair, so its probability is 0."
        )
    if len(target.layers()) > 1:
        notes.append(
            "The target has a pseudoknot, which the energy model lacks, so its "
            "ensemble defect comes from DEBFold's pair probabilities."
        )
        chance = 0.0 if impossible else None
        return TargetScores(chance, _defect(target, predicted), energy), tuple(notes)

    compound = fold_compound(str(sequence))
    if (lowest := compound.mfe()[1]) > FAILED_ENERGY or not _joins(sequence, target):
        notes.append(
            "The target leaves a chain unbound, or the chains cannot bind. They are "
            "folded as one complex, in which its probability is 0."
        )
        plain = ensemble_probabilities(FoldingProblem(sequence), (TURNER,))[0]
        return TargetScores(0.0, _defect(target, plain), energy), tuple(notes)
    compound.exp_params_rescale(lowest)
    total = compound.pf()[-1] - RT * math.log(_symmetry(sequence))
    chance = 0.0 if energy is None else min(math.exp((total - energy) / RT), 1.0)
    defect = compound.ensemble_defect(target.dot_bracket())
    return TargetScores(chance, defect, energy), tuple(notes)


def _defect(target: BasePairs, probabilities: np.ndarray) -> float:
    """Dirks et al. (2004), divided by the length."""
    partners = target.partners
    paired = probabilities[np.arange(len(partners)), partners]
    right = np.where(partners == UNPAIRED, 1 - probabilities.sum(axis=1), paired)
    return float(np.clip(1 - right.mean(), 0, 1))


def _impossible_pair(sequence: RnaSequence, pairs: BasePairs) -> tuple[int, int] | None:
    codes, chain = sequence.codes, sequence.chain_index
    for i, j in pairs.pairs:
        tight = j - i <= SHORTEST_HAIRPIN and chain[i] == chain[j]
        if tight or not CAN_PAIR[codes[i], codes[j]]:
            return i, j
    return None


def _joins(sequence: RnaSequence, pairs: BasePairs) -> bool:
    """Whether the pairs hold all chains together."""
    group = np.arange(len(sequence.chains))
    for a, b in sequence.chain_index[pairs.indices]:
        group[group == group[b]] = group[a]
    return bool((group == group[0]).all())


def _symmetry(sequence: RnaSequence) -> int:
    """ViennaRNA divides a homodimer's ensemble by this, but not its structures."""
    chains = sequence.chains
    return sum(chains[k:] + chains[:k] == chains for k in range(len(chains)))
