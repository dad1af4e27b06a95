"""The compact network's input: evidence as arrays, padded and stacked into batches."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from torch import Tensor

from e2efold.molecule.estimate import DISTOGRAM_ATOMS
from e2efold.molecule.nucleotides import C1, CHI_CARBON
from e2efold.molecule.pairs import UNPAIRED
from e2efold.molecule.template import GAP, MAX_TEMPLATES, Template
from e2efold.network.interface import Evidence

Arrays: TypeAlias = dict[str, np.ndarray]
Batch: TypeAlias = dict[str, Tensor]

TEMPLATE_ATOMS = (*DISTOGRAM_ATOMS, C1, CHI_CARBON)
FARTHEST_STEPS = 127
"""Steps along the chain and across pairs are counted up to here."""
LIKELY_PAIR = 0.4
"""A pair of greater probability counts as one step. The weights were trained so."""

PAIR_ARRAYS = {"pair_probabilities", "steps"}
"""These are (L, L). Every other array has residues on its first axis only."""


def compact_features(evidence: Evidence) -> Arrays:
    """Describe one RNA."""
    sequence, length = evidence.sequence, len(evidence.sequence)
    probabilities = evidence.pair_probabilities
    if probabilities is None:
        raise ValueError("The compact network needs pair probabilities.")
    features = {
        "mask": np.ones(length, dtype=bool),
        "codes": sequence.codes,
        "chains": sequence.chain_index,
        "pairs_given": np.full(length, evidence.pairs_given),
        "pair_probabilities": probabilities.astype(np.float16),
        "steps": _steps_between(sequence.linked, probabilities > LIKELY_PAIR),
    }
    return features | _template_features(evidence.templates[:MAX_TEMPLATES], length)


def _steps_between(linked: np.ndarray, paired: np.ndarray) -> np.ndarray:
    """The fewest backbone links and base pairs from residue to residue, (L, L)."""
    links, (i, j) = np.flatnonzero(linked), np.nonzero(paired)
    ends = np.array([np.r_[links, links + 1, i], np.r_[links + 1, links, j]], np.int32)
    graph = coo_array((np.ones(len(ends[0])), tuple(ends)), shape=paired.shape)
    steps = dijkstra(graph.tocsr(), unweighted=True)
    return np.minimum(steps, FARTHEST_STEPS).astype(np.uint8)


def _template_features(templates: Sequence[Template], length: int) -> Arrays:
    """Each template's atoms, bases and partners, moved to the query's numbering."""
    shape = (length, MAX_TEMPLATES)
    atoms = np.zeros((*shape, len(TEMPLATE_ATOMS), 3), dtype=np.float32)
    present = np.zeros(shape, dtype=bool)
    codes = np.zeros(shape, dtype=int)
    partners = np.full(shape, UNPAIRED)
    for rank, template in enumerate(templates):
        query = np.flatnonzero(template.matched != GAP)
        own = template.matched[query]
        points = template.structure.coordinates[own[:, None], TEMPLATE_ATOMS]
        atoms[query, rank] = np.nan_to_num(points)
        present[query, rank] = ~np.isnan(points[:, 1:]).any(axis=(1, 2))  # P may lack
        codes[query, rank] = template.structure.sequence.codes[own]
        to_query = np.full(len(template.structure) + 1, UNPAIRED)  # last: no partner
        to_query[own] = query
        partners[query, rank] = to_query[template.pairs.partners[own]]
    return {
        "template_atoms": atoms,
        "template_mask": present,
        "template_codes": codes,
        "template_partners": partners,
    }


def stack(samples: Sequence[Arrays], length: int) -> Batch:
    """Pad each sample with zeros to `length` residues, and add a batch axis."""
    batch = {}
    for name, first in samples[0].items():
        axes = 2 if name in PAIR_ARRAYS else 1
        shape = (len(samples), *[length] * axes, *first.shape[axes:])
        padded = np.zeros(shape, dtype=first.dtype)
        for target, sample in zip(padded, samples, strict=True):
            target[(slice(len(sample[name])),) * axes] = sample[name]
        batch[name] = torch.from_numpy(padded)
    return batch
