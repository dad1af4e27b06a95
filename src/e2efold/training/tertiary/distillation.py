"""Self-distillation: a trained model's predictions, as examples for the next."""

from dataclasses import dataclass

from e2efold.errors import ChemistryError
from e2efold.molecule.template import MAX_TEMPLATES, KnownStructure
from e2efold.network.interface import Evidence, Model
from e2efold.refine.build import build
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.metrics import pair_scores
from e2efold.templates.alignment import Query
from e2efold.templates.search import Searcher
from e2efold.training.labelled import Labelled

LONGEST = 160
"""In nucleotides. A longer RNA is not given to the teacher."""
LEAST_AGREEMENT = 0.8
"""The F1 between the known pairs and those of the predicted 3D structure."""
LEAST_PAIRED = 0.4
"""The share of bases with a known partner. Less leaves too much to guess."""


@dataclass(frozen=True)
class Teacher:
    """A model that is told more than its student: the known pairs, and templates."""

    model: Model
    searcher: Searcher

    def fold(self, labelled: Labelled) -> KnownStructure | None:
        """The prediction, if it agrees with the known secondary structure."""
        sequence, known = labelled.sequence, labelled.pairs
        if len(sequence) > LONGEST or 2 * len(known.pairs) < LEAST_PAIRED * len(
            sequence
        ):
            return None
        evidence = Evidence(sequence)
        if "pairs" in self.model.uses:
            found = self.searcher.search(Query(sequence, known.matrix), MAX_TEMPLATES)
            evidence = Evidence(sequence, known.matrix, True, (), tuple(found.values()))
        try:
            structure = build(self.model.estimate(evidence), minimize=False)
        except ChemistryError:
            return None
        pairs = find_base_pairs(structure)
        if pair_scores(pairs, known).f1 < LEAST_AGREEMENT:
            return None
        return KnownStructure(labelled.name, structure, pairs)
