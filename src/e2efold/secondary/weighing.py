"""Weighing homologs' pairs against free energy, so that they settle only close calls.

The constants were chosen on members of the classic families from the training and
validation sets, and on the same given an antisense strand, a terminator or a mutation.
"""

from dataclasses import dataclass, replace

import numpy as np

from e2efold.molecule.pairs import OPENERS, UNPAIRED, BasePairs
from e2efold.molecule.sequence import BASES, RnaSequence
from e2efold.secondary.candidates import crossing
from e2efold.secondary.decoding import decode
from e2efold.secondary.families import FamilyMatch
from e2efold.secondary.thermodynamics import FoldingProblem, minimum_energy_fold
from e2efold.secondary.windows import WINDOW, is_windowed

SURE = 0.6
"""A suggested pair this likely is held fixed while the rest folds."""
FAMILY_GAIN = 1.5
"""What the family is worth to each of its pairs, in kcal/mol. It stands for the
tertiary contacts and ligands that the energy model lacks."""
KNOT_STACKING = 2.0
"""A typical pair's stacking, in kcal/mol, which ViennaRNA omits for a pseudoknot."""
RIVAL_HELIX, RIVAL_DUPLEX = 11, 8
"""A family says nothing about a helix of this many Watson-Crick pairs, in one chain or
between two: its members hardly ever have such a rival."""
CLOSE_RIVAL = 8
"""Short of a rival helix this long, or of evidence, a clear family's unbroken stems
hold even if they cost more: in the training RNAs, seven in eight of those are right."""
BROKEN_MISMATCHES, SHORTEST_STEM = 1.5, 3
"""With more mismatches than the first, fewer pairs than the second that lie next to one
are what is left of a broken stem."""
WOBBLE = {BASES.index("G"), BASES.index("U")}
STRAIN = (0.3, 0.5)
"""Doubt grows from none to `MOST_DOUBT` as the family's fold costs this much for each
of its pairs, in kcal/mol. Most natural members pay less than the first."""
FEWEST_KEPT = 3
"""Less than a short stem is no guidance."""
MOST_DOUBT = 0.45
"""Under a half, so that pairs which withstood the weighing still come first."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """What is left of a family's suggestions."""

    family: str | None
    probabilities: np.ndarray
    """Symmetric, shape (L, L)."""
    kept: int
    """How many of its sure pairs hold."""
    lost: int
    """How many yield to a more stable fold, or have bases that cannot pair."""
    doubt: float
    """The chance that the RNA folds as if it had no family."""

    @property
    def guides(self) -> bool:
        """Whether enough is left to matter."""
        return self.kept >= FEWEST_KEPT

    @property
    def note(self) -> str:
        """What the user should know."""
        start = f"It resembles the family {self.family}"
        if not self.guides:
            return f"{start}, but free energy favours another fold, which is given."
        if not self.doubt:
            return f"{start}, whose pairs guided the fold."
        if not self.lost:
            return f"{start}, whose pairs guided the fold, but another is more stable."
        return (
            f"{start}, whose pairs guided the fold, but {self.lost} of those "
            f"{self.lost + self.kept} are broken or yield to more stable ones."
        )


def weigh_family(
    match: FamilyMatch, problem: FoldingProblem, given: BasePairs
) -> Verdict | None:
    """Fold with and without a reward for the family's pairs, and compare.

    The user's `given` pairs are beyond question. None if the family has too few pairs
    to tell anything.
    """
    if len(decode(match.probabilities, (SURE,) * len(OPENERS)).pairs) < FEWEST_KEPT:
        return None
    agreed = match.probabilities * given.matrix
    suggested = match.probabilities - agreed
    part = _surroundings(suggested, problem.sequence)
    if part != slice(0, len(suggested)):
        problem = problem.window(part)
    local = suggested[part, part]
    sure = decode(local, (SURE,) * len(OPENERS))
    plain, plain_energy = minimum_energy_fold(problem)
    _yield_to(_long_helices(plain, problem.sequence, sure, RIVAL_HELIX), local)

    nested, *layers = sure.layers() or [sure]
    favoured = [pair for pair in nested.pairs if local[pair]]
    knots = [pair for layer in layers for pair in layer.pairs if local[pair]]
    guided, energy = minimum_energy_fold(_rewarding(problem, favoured, knots))
    partners = guided.partners
    kept = {(i, j) for i, j in favoured if partners[i] == j}
    kept |= {(i, j) for i, j in knots if partners[i] == partners[j] == UNPAIRED}
    if match.name and _is_bare(problem):
        rivals = _long_helices(guided, problem.sequence, sure, CLOSE_RIVAL)
        _yield_to(rivals, unopposed := local.copy())
        for stem in sure.stems():
            spared = {pair for pair in stem if unopposed[pair]} - kept
            if spared and not _is_remnant(np.add(stem, part.start), match):
                kept |= spared
    for i, j in set(sure.pairs) - kept:
        local[i, j] = local[j, i] = 0

    expected = len(sure.pairs) + match.mismatches
    stated = int(np.count_nonzero(agreed)) // 2
    cost = energy + FAMILY_GAIN * expected - plain_energy
    strain = cost / max(expected + stated, 1)
    doubt = float(np.interp(strain, STRAIN, (0, MOST_DOUBT)))
    lost = round(expected) - len(kept)
    return Verdict(match.name, suggested + agreed, len(kept) + stated, lost, doubt)


def unrivalled(match: FamilyMatch, problem: FoldingProblem) -> np.ndarray:
    """The family's pairs (L, L), however unstable, less those that a helix rivals."""
    suggested = match.probabilities.copy()
    sure, plain = (
        decode(suggested, (SURE,) * len(OPENERS)),
        minimum_energy_fold(problem)[0],
    )
    _yield_to(_long_helices(plain, problem.sequence, sure, CLOSE_RIVAL), suggested)
    return suggested


def weigh_alignment(
    consensus: np.ndarray, problem: FoldingProblem, given: BasePairs
) -> tuple[np.ndarray, list[str]]:
    """What is left of an alignment's pair probabilities, (L, L), and notes.

    They are weighed as a family's, which raised F1 on the training set's alignments.
    """
    match = FamilyMatch(None, 0.0, consensus, 0.0, np.zeros(len(consensus)))
    whole = not is_windowed(problem.sequence)
    if not whole or not (verdict := weigh_family(match, problem, given)):
        return consensus, []
    note = (
        f"Of the {verdict.kept + verdict.lost} pairs that the alignment supports, "
        f"{verdict.lost} yield to more stable ones."
    )
    return verdict.probabilities, [note] if verdict.lost >= FEWEST_KEPT else []


def _is_bare(problem: FoldingProblem) -> bool:
    """Whether it is one chain, with no probing data or constraint."""
    probed = problem.shape is not None or problem.pairing_costs is not None
    constrained = problem.forced or problem.unpaired or problem.paired
    return len(problem.sequence.chains) == 1 and not probed and not constrained


def _is_remnant(stem: np.ndarray, match: FamilyMatch) -> bool:
    """Whether these stacked pairs, shape (n, 2), are the rest of a broken stem."""
    if len(stem) >= SHORTEST_STEM or match.mismatches <= BROKEN_MISMATCHES:
        return False
    beside = np.array([stem[0] + (-1, 1), stem[-1] + (1, -1)])
    return bool(match.mismatched.take(beside, mode="clip").min(axis=1).max() > 0.5)


def _surroundings(suggested: np.ndarray, sequence: RnaSequence) -> slice:
    """All of the RNA, or of a very long one the window around the family."""
    if not is_windowed(sequence):
        return slice(0, len(sequence))
    middle = int(np.average(np.arange(len(sequence)), weights=suggested.sum(0) + 1e-9))
    start = int(np.clip(middle - WINDOW // 2, 0, len(sequence) - WINDOW))
    return slice(start, start + WINDOW)


def _long_helices(
    fold: BasePairs, sequence: RnaSequence, sure: BasePairs, shortest: int
) -> BasePairs:
    """The long perfect helices of a fold that the family does not have."""
    chain, own, pairs = sequence.chain_index, set(sure.pairs), []
    for stem in fold.stems():
        new = [(i, j) for i, j in stem if (i, j) not in own]
        wobbles = sum({*sequence.codes[list(pair)]} == WOBBLE for pair in new)
        i, j = stem[0]
        if len(new) - wobbles >= (shortest if chain[i] == chain[j] else RIVAL_DUPLEX):
            pairs += stem
    return BasePairs.from_pairs(fold.length, pairs)


def _yield_to(helices: BasePairs, suggested: np.ndarray) -> None:
    """Withdraw, in place, the pairs that would take a base of these or cross them."""
    i, j = np.nonzero(np.triu(suggested))
    partners = helices.partners
    free = (partners[i] == UNPAIRED) & (partners[j] == UNPAIRED)
    clear = (partners[i] == j) | free & (crossing(helices.matrix, i, j) < 0.5)
    suggested[i, j] = suggested[j, i] = suggested[i, j] * clear


def _rewarding(
    problem: FoldingProblem,
    nested: list[tuple[int, int]],
    knots: list[tuple[int, int]],
) -> FoldingProblem:
    """ViennaRNA forms no pseudoknot, so its bases gain by being left free."""
    given = problem.pairing_costs
    costs = np.zeros(len(problem.sequence)) if given is None else given.copy()
    costs[np.array(knots, dtype=int)] += (FAMILY_GAIN + KNOT_STACKING) / 2
    favoured = tuple((i, j, FAMILY_GAIN) for i, j in nested)
    return replace(problem, pairing_costs=costs, favoured=favoured)
