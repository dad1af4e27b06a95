"""Running the pair network on one RNA."""

import numpy as np

from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.candidates import find_candidates
from e2efold.secondary.pair_network import PairGraph, annotation_style, pair_log_odds
from e2efold.secondary.thermodynamics import as_one_chain
from e2efold.secondary.weights import Parameters
from e2efold.secondary.windows import one_partner_each

COMPLETENESS = 0.9
"""The networks are asked for a nearly complete structure: see `annotation_style`."""


def corrected_probabilities(
    sequence: RnaSequence, ensembles: np.ndarray, networks: list[Parameters]
) -> np.ndarray:
    """From the algorithms' probabilities, (3, L, L), to better ones, (L, L).

    The algorithms' mean keeps one vote among the networks, which tempers them on
    families unlike any that they know.
    """
    if len(sequence.chains) > 1:
        joined, places = as_one_chain(sequence)
        spaced = np.zeros((len(ensembles), len(joined), len(joined)), dtype=np.float32)
        spaced[:, places[:, None], places] = ensembles
        return corrected_probabilities(joined, spaced, networks)[places][:, places]

    candidates = find_candidates(sequence.codes, ensembles)
    probabilities = np.zeros_like(ensembles[0])
    if len(candidates.pairs):
        i, j = candidates.pairs.T
        graph = PairGraph(candidates.base_features, i, j, candidates.pair_features)
        wanted = np.array(annotation_style(COMPLETENESS), dtype=np.float32)
        style = np.tile(wanted, (len(sequence), 1))
        opinions = [pair_log_odds(network, graph, style)[-1] for network in networks]
        beliefs = graph.believe(np.array([graph.pairs[:, 0], *opinions]))
        probabilities[i, j] = probabilities[j, i] = beliefs.mean(axis=0)
    return one_partner_each(probabilities)
