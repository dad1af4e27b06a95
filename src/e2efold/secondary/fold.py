"""DEBFold: from a sequence, and any evidence, to base pairs.

1. Homologs, from an alignment or from the packaged families, suggest some pairs.
2. Three thermodynamic algorithms fill in around the surest of those.
3. A network corrects their probabilities, and adds pseudoknots.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.pairs import read_marks
from e2efold.formats.sequences import check_length
from e2efold.formats.shape import check_shape
from e2efold.molecule.pairs import OPENERS, BasePairs
from e2efold.molecule.sequence import MAX_LENGTH_2D, RnaSequence
from e2efold.secondary.candidates import crossing
from e2efold.secondary.constraints import Constraints
from e2efold.secondary.correction import corrected_probabilities
from e2efold.secondary.covariation import consensus_probabilities
from e2efold.secondary.decoding import decode
from e2efold.secondary.families import match_family
from e2efold.secondary.result import SecondaryStructure
from e2efold.secondary.thermodynamics import (
    FoldingProblem,
    as_one_chain,
    ensemble_probabilities,
)
from e2efold.secondary.weights import Weights, load_weights
from e2efold.secondary.windows import (
    LONGEST_WHOLE,
    WINDOW,
    is_windowed,
    one_partner_each,
)

__all__ = ["METHODS", "SecondaryStructure", "debfold", "pair_probabilities"]

METHODS = ("best", "no-families", "paper")
SURE = 0.6
"""A suggested pair this likely is forced on the algorithms."""
VALIDATED_LENGTH = 600


def debfold(
    sequence: RnaSequence,
    *,
    shape: np.ndarray | None = None,
    alignment: tuple[str, ...] = (),
    constraints: str | Path | None = None,
    method: str = METHODS[0],
    weights: str | Path | None = None,
) -> SecondaryStructure:
    """Predict the secondary structure of one RNA or complex.

    `shape` has a reactivity for each residue, or NaN; `alignment` has rows of the
    sequence's length; `constraints` is dot-bracket with `x` and `|`, or a file.
    """
    check_length(len(sequence), MAX_LENGTH_2D)
    if method not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}.")
    marks = "." * len(sequence)
    if constraints is not None:
        marks = read_marks(constraints, sequence, "The constraint")
    job = _Job(
        sequence,
        None if shape is None else check_shape(shape, sequence),
        alignment,
        Constraints.from_marks(marks, sequence),
        load_weights(weights),
    )
    return _as_published(job) if method == "paper" else _fold(job, method == "best")


def pair_probabilities(
    sequence: RnaSequence,
    *,
    shape: np.ndarray | None = None,
    alignment: tuple[str, ...] = (),
    constraints: str | Path | None = None,
) -> np.ndarray:
    """How likely each pair is: symmetric, shape (L, L), rows summing to at most 1."""
    return debfold(
        sequence, shape=shape, alignment=alignment, constraints=constraints
    ).probabilities


@dataclass(frozen=True, eq=False)
class _Job:
    sequence: RnaSequence
    shape: np.ndarray | None
    alignment: tuple[str, ...]
    constraints: Constraints
    weights: Weights

    def problem(self, settled: BasePairs) -> FoldingProblem:
        """The algorithms know no pseudoknots, so those bases are kept from them."""
        nested, *knots = settled.layers() or [settled]
        knotted = [base for layer in knots for pair in layer.pairs for base in pair]
        unpaired = (*self.constraints.unpaired, *knotted)
        paired = tuple(set(self.constraints.paired) - set(knotted))
        return FoldingProblem(self.sequence, self.shape, nested.pairs, unpaired, paired)

    def result(
        self, pairs: BasePairs, probabilities: np.ndarray, notes: tuple[str, ...] = ()
    ) -> SecondaryStructure:
        pairs = self.constraints.enforce(pairs, self.problem(self.constraints.pairs))
        notes += _length_notes(self.sequence)
        return SecondaryStructure(self.sequence, pairs, probabilities, notes)

    def doubt_reactive(self, probabilities: np.ndarray) -> np.ndarray:
        """Weaken the pairs of bases that SHAPE shows to be flexible."""
        if self.shape is None:
            return probabilities
        quiet = np.clip(1.5 - np.nan_to_num(self.shape), 0, 1).astype(np.float32)
        return probabilities * quiet * quiet[:, None]


def _fold(job: _Job, with_families: bool) -> SecondaryStructure:
    suggested, family, notes = _suggestions(job, with_families)
    job.constraints.impose(suggested)
    settled = decode(suggested, (SURE,) * len(OPENERS))
    ensembles = ensemble_probabilities(job.problem(settled))
    probabilities = corrected_probabilities(
        job.sequence, ensembles, job.weights.pair_networks
    )
    if job.shape is not None:  # the algorithms have heeded it, but the network has not
        heeded = np.minimum(probabilities, ensembles.mean(axis=0))
        probabilities = heeded + job.doubt_reactive(probabilities - heeded)
    _overlay(probabilities, suggested)
    job.constraints.impose(probabilities)
    result = job.result(decode(probabilities), probabilities, notes)
    return replace(result, family=family)


def _suggestions(
    job: _Job, with_families: bool
) -> tuple[np.ndarray, str | None, tuple[str, ...]]:
    """Pair probabilities from homologs, the family among them, and notes."""
    joined, places = as_one_chain(job.sequence)
    suggested = np.zeros((len(places), len(places)), dtype=np.float32)
    family, notes = None, []
    if with_families and (match := match_family(joined.codes, job.weights.library)):
        suggested, family = match.probabilities[places][:, places], match.name
        notes.append(f"It resembles the family {family}, whose pairs guided the fold.")
    if job.alignment:
        consensus = consensus_probabilities(job.sequence, job.alignment)
        if consensus is None:
            notes.append("The alignment has no usable homolog, so it had no effect.")
        else:
            _overlay(suggested, consensus)
    if job.constraints.pairs.pairs:  # the user may be asking for another conformation
        unexpected = job.constraints.pairs.matrix * (suggested < SURE)
        i, j = np.nonzero(np.triu(suggested))
        clear = crossing(unexpected, i, j) < 0.5
        suggested[i, j] = suggested[j, i] = suggested[i, j] * clear
    return job.doubt_reactive(suggested), family, tuple(notes)


def _overlay(probabilities: np.ndarray, top: np.ndarray) -> None:
    """Give `top` its bases, and `probabilities` what is left of them, in place."""
    if top.any():
        left = np.clip(1 - top.sum(axis=1)[:, None] + top, 0, 1)
        probabilities *= left * left.T * (1 - top)
        probabilities += top
        one_partner_each(probabilities)


def _as_published(job: _Job) -> SecondaryStructure:
    from e2efold.secondary.paper import two_stage_fold  # imports PyTorch

    if job.shape is not None or job.alignment:
        raise InputError("The paper's method takes no SHAPE data and no alignment.")
    check_length(len(job.sequence), LONGEST_WHOLE)
    problem = job.problem(job.constraints.pairs)
    nested, probabilities = two_stage_fold(problem, job.weights.base_network)
    job.constraints.impose(probabilities)
    return job.result(nested, probabilities)


def _length_notes(sequence: RnaSequence) -> tuple[str, ...]:
    notes = []
    if len(sequence) > VALIDATED_LENGTH:
        notes.append(f"Accuracy was measured only up to {VALIDATED_LENGTH} nt.")
    if is_windowed(sequence):
        notes.append(
            f"It was folded in windows of {WINDOW:,} nt, so stems that span "
            f"over {WINDOW // 2} nt may be missing."
        )
    return tuple(notes)
