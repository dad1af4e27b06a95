"""What the network is told of a patch: the kept RNA is its first template."""

import numpy as np
from scipy.spatial import KDTree

from e2efold.molecule.chemistry import base_frames, ideal_partner
from e2efold.molecule.nucleotides import GLYCOSIDIC_N, WATSON_CRICK_N
from e2efold.molecule.pairs import CAN_PAIR, BasePairs
from e2efold.molecule.template import GAP, MAX_TEMPLATES, Template
from e2efold.network.interface import Evidence
from e2efold.prediction.options import Options
from e2efold.prediction.rebuilding.patch import Patch
from e2efold.prediction.stated_pairs import StatedPairs
from e2efold.secondary.candidates import SHORTEST_HAIRPIN
from e2efold.secondary.fold import debfold
from e2efold.templates.choice import TemplateSearch, find_templates

KEPT = "the kept residues"
OCCUPIED = 2.0
"""In Å: with an atom this near to where its partner would bind, a base cannot pair."""


def evidence_of(
    patch: Patch, stated: StatedPairs, options: Options
) -> tuple[Evidence, tuple[str, ...]]:
    """With the notes on the templates."""
    sequence, free = patch.structure.sequence, patch.free
    spoken_for = {*stated.pairs.indices.flat, *stated.unpaired}
    kept = [pair for pair in patch.pairs.pairs if spoken_for.isdisjoint(pair)]
    known = BasePairs.from_pairs(len(sequence), [*kept, *stated.pairs.pairs])
    probabilities = known.matrix
    if free.any():
        marks = _marks(patch, known, stated.unpaired)
        predicted = debfold(sequence, constraints=marks).probabilities
        open_ = known.partners < 0
        probabilities += predicted * (free[:, None] | free) * np.outer(open_, open_)
    search = TemplateSearch()
    if free.any() and not options.declines_templates:
        search = find_templates(sequence, probabilities, options.template_sources, None)
    matched = np.where(free, GAP, np.arange(len(sequence)))
    own = Template(KEPT, patch.structure, patch.pairs, matched, 1.0, np.inf)
    helpful = [one for one in search.templates if (one.matched[free] != GAP).any()]
    notes = search.notes
    if options.template_sources and not options.declines_templates and not helpful:
        notes += ("No template covers a residue that is folded anew.",)
    templates = (own, *helpful)[:MAX_TEMPLATES]
    evidence = Evidence(sequence, probabilities, False, (), templates)
    return evidence, notes


def _marks(patch: Patch, known: BasePairs, unpaired: tuple[int, ...]) -> str:
    """Constraints for DEBFold. A kept base with no room for a partner gets none."""
    sequence = patch.structure.sequence
    codes, chains = sequence.codes, sequence.chain_index
    forced = [
        (i, j)
        for i, j in known.pairs
        if CAN_PAIR[codes[i], codes[j]]
        and (j - i > SHORTEST_HAIRPIN or chains[i] != chains[j])
    ]
    marks = np.array(list(BasePairs.from_pairs(len(codes), forced).dot_bracket()))
    closed = (known.partners >= 0) | _crowded(patch)
    closed[list(unpaired)] = True
    marks[closed & (marks == ".")] = "x"
    return "".join(marks)


def _crowded(patch: Patch) -> np.ndarray:
    """The bases whose Watson-Crick partner would lie on other atoms, shape (L,)."""
    structure = patch.structure
    atoms, codes = structure.coordinates, structure.sequence.codes
    local = np.array([ideal_partner(c, 3 - c)[WATSON_CRICK_N] for c in range(4)])
    places = np.einsum("lij,lj->li", base_frames(atoms), local[codes])
    places += atoms[:, GLYCOSIDIC_N]
    known, crowded = ~np.isnan(places[:, 0]), np.zeros(len(codes), bool)
    tree = KDTree(np.concatenate([patch.others, atoms[structure.atom_mask]]))
    crowded[known] = tree.query(places[known])[0] < OCCUPIED
    return crowded & ~patch.new
