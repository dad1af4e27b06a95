"""DEBFold as published: six algorithms, a network, and a second fold that it guides."""

from dataclasses import replace

import numpy as np
import torch

from e2efold.errors import InputError
from e2efold.molecule.pairs import BasePairs
from e2efold.secondary.base_network import BaseNetwork
from e2efold.secondary.thermodynamics import (
    FoldingProblem,
    ensemble_probabilities,
    minimum_energy_pairs,
)
from e2efold.secondary.votes import algorithm_votes, minimum_energy_folds
from e2efold.secondary.weights import Parameters


def two_stage_fold(
    problem: FoldingProblem, parameters: Parameters
) -> tuple[BasePairs, np.ndarray]:
    """The second stage's structure, which is nested, and its probabilities, (L, L)."""
    if not parameters:
        raise InputError("These weights do not hold the paper's network.")
    ensembles = ensemble_probabilities(problem)
    votes = algorithm_votes(
        problem.sequence.codes, ensembles, minimum_energy_folds(problem)
    )
    with torch.inference_mode():
        network = BaseNetwork().eval()
        network.load_state_dict({k: torch.from_numpy(v) for k, v in parameters.items()})
        paired = network(torch.from_numpy(votes)[None])[0].sigmoid().numpy()
    guided = replace(problem, shape=1.0 - paired.astype(float))
    return minimum_energy_pairs(guided), ensemble_probabilities(guided).mean(axis=0)
