"""Laying a family member of known secondary structure on a solved homolog."""

import numpy as np

from e2efold.molecule.pairs import CAN_PAIR, UNPAIRED, BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.molecule.template import GAP, KnownStructure, Template
from e2efold.scoring.metrics import pair_scores
from e2efold.training.augmentation import with_bases

LEAST_COVERAGE = 0.75
LEAST_AGREEMENT = 0.7
"""The F1 between the known pairs and those that the template implies."""
LEAST_IDENTITY = 0.5


def threaded(
    name: str, sequence: RnaSequence, pairs: BasePairs, template: Template
) -> KnownStructure | None:
    """The template's coordinates with the query's bases, if the two agree on pairs.

    Insertions, and the residues on either side of any gap, get no coordinates.
    """
    matched = template.matched
    to_query = {own: k for k, own in enumerate(matched.tolist()) if own != GAP}
    copied = [
        (to_query[i], to_query[j])
        for i, j in template.pairs.pairs
        if i in to_query and j in to_query
    ]
    possible = [(i, j) for i, j in copied if CAN_PAIR[tuple(sequence.codes[[i, j]])]]
    implied = BasePairs.from_pairs(len(sequence), possible)
    if (
        template.coverage < LEAST_COVERAGE
        or template.identity < LEAST_IDENTITY
        or pair_scores(implied, pairs).f1 < LEAST_AGREEMENT
    ):
        return None

    chains = template.structure.sequence.chain_index[matched]
    steady = (np.diff(matched) == 1) & (np.diff(chains) == 0)
    placed = (matched != GAP) & np.r_[True, steady] & np.r_[steady, True]
    coordinates = template.structure.coordinates[matched]
    coordinates[~placed] = np.nan
    letters = "".join(template.structure.sequence.letters[own] for own in matched)
    copy = Structure.from_coordinates(RnaSequence((letters,)), coordinates)
    others = pairs.indices[(implied.partners[pairs.indices] == UNPAIRED).all(axis=1)]
    both = BasePairs.from_pairs(len(sequence), [*possible, *others])
    return KnownStructure(name, with_bases(copy, sequence.codes), both)
