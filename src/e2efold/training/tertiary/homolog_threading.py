"""Laying a family member of known secondary structure on a solved homolog."""

import numpy as np

from e2efold.molecule.pairs import CAN_PAIR, UNPAIRED, BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.molecule.template import GAP, KnownStructure, Template
from e2efold.training.labelled import Labelled
from e2efold.training.tertiary.augmentation import with_bases

LEAST_SCORE = 38.0
"""Of the whole alignment. Unrelated RNAs seldom reach it with the identity below."""
LEAST_IDENTITY = 0.58
SURE_SCORE = 0.9
"""For each residue. At this score, any identity will do."""
LEAST_OVERLAP = 0.65
"""The matched share of the shorter of the two."""
LEAST_AGREEMENT = 0.65
"""The share of the known pairs of matched bases that the template has too."""
FEWEST_AGREEING = 5
"""In pairs, since a share of very few says nothing."""


def threaded(labelled: Labelled, template: Template) -> KnownStructure | None:
    """The template's coordinates with the query's bases, if the two are homologs.

    Flanks are cut off. Insertions, and the residues beside a gap, get no coordinates.
    """
    if not _homologous(labelled.pairs, template):
        return None
    first, last = np.flatnonzero(template.matched != GAP)[[0, -1]]
    span = slice(first, last + 1)
    matched, codes = template.matched[span], labelled.sequence.codes[span]

    chains = template.structure.sequence.chain_index[matched]
    steady = (np.diff(matched) == 1) & (np.diff(chains) == 0)
    placed = (matched != GAP) & np.r_[True, steady] & np.r_[steady, True]
    coordinates = template.structure.coordinates[matched]
    coordinates[~placed] = np.nan
    letters = "".join(template.structure.sequence.letters[own] for own in matched)
    copy = Structure.from_coordinates(RnaSequence((letters,)), coordinates)

    i, j = np.nonzero(matched[:, None] == _partners_of(matched, template.pairs))
    copied = np.column_stack([i, j])[CAN_PAIR[codes[i], codes[j]] & (matched[i] != GAP)]
    taken = BasePairs.from_pairs(len(matched), copied).partners != UNPAIRED
    known = labelled.pairs.indices - first
    known = known[((known >= 0) & (known < len(matched))).all(axis=1)]
    both = BasePairs.from_pairs(len(matched), [*copied, *known[~taken[known].any(1)]])
    return KnownStructure(labelled.name, with_bases(copy, codes), both)


def _homologous(known: BasePairs, template: Template) -> bool:
    matched, length = template.matched, known.length
    i, j = known.indices[(matched[known.indices] != GAP).all(axis=1)].T
    agreeing = np.sum(_partners_of(matched, template.pairs)[i] == matched[j])
    return bool(
        template.score * length >= LEAST_SCORE
        and (template.identity >= LEAST_IDENTITY or template.score >= SURE_SCORE)
        and template.coverage * length >= LEAST_OVERLAP * min(length, len(template))
        and agreeing >= max(LEAST_AGREEMENT * len(i), FEWEST_AGREEING)
    )


def _partners_of(matched: np.ndarray, pairs: BasePairs) -> np.ndarray:
    """In the template's numbering, the partner of what each query residue matches."""
    return np.where(matched != GAP, pairs.partners[matched], UNPAIRED)
