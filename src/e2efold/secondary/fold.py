"""DEBFold: from a sequence, and any evidence, to base pairs.

1. Homologs suggest some pairs: an alignment or a packaged family, as far as free
   energy allows.
2. Free energy fills in around the surest of those, under three sets of parameters.
3. A network corrects their probabilities, and adds pseudoknots.
4. Hairpin loops that match each other are paired.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.pairs import read_marks
from e2efold.formats.probing import ProbingSource, read_reactivities
from e2efold.formats.sequences import check_length
from e2efold.molecule.pairs import OPENERS, BasePairs
from e2efold.molecule.sequence import MAX_LENGTH_2D, RnaSequence
from e2efold.secondary.candidates import crossing
from e2efold.secondary.constraints import Constraints
from e2efold.secondary.correction import corrected_probabilities
from e2efold.secondary.covariation import consensus_probabilities
from e2efold.secondary.decoding import decode
from e2efold.secondary.design import free_energy, score_target
from e2efold.secondary.dms import pairing_costs
from e2efold.secondary.families import match_family
from e2efold.secondary.kissing import kissing_probabilities
from e2efold.secondary.quadruplex import quadruplex_notes
from e2efold.secondary.result import SecondaryStructure
from e2efold.secondary.thermodynamics import (
    FoldingProblem,
    as_one_chain,
    ensemble_probabilities,
)
from e2efold.secondary.weighing import (
    MOST_DOUBT,
    SURE,
    Verdict,
    unrivalled,
    weigh_alignment,
    weigh_family,
)
from e2efold.secondary.weights import Weights, load_weights
from e2efold.secondary.windows import (
    LONGEST_WHOLE,
    WINDOW,
    is_windowed,
    one_partner_each,
)

__all__ = [
    "METHODS",
    "SecondaryStructure",
    "debfold",
    "family_readings",
    "pair_probabilities",
]

METHODS = ("best", "no-families", "paper")
VALIDATED_LENGTH = 600
"""The longest RNAs of the test sets."""
SLIGHT_DOUBT = 0.1
"""Less doubt of a family changes no 3D model."""
FLEXIBLE = 1.5
"""A proposed pair fades as a base's reactivity rises from 1 below this, to this."""


def debfold(
    sequence: RnaSequence,
    *,
    shape: ProbingSource = None,
    dms: ProbingSource = None,
    alignment: tuple[str, ...] = (),
    constraints: str | Path | None = None,
    target: str | Path | None = None,
    method: str = METHODS[0],
    weights: str | Path | None = None,
) -> SecondaryStructure:
    """Predict the secondary structure of one RNA or complex.

    `shape` and `dms` are files, or have a reactivity or NaN for each residue;
    `alignment` has rows of the sequence's length; `constraints` is dot-bracket with
    `x` and `|`, or a file. `target`, a structure to score, does not guide the fold.
    """
    check_length(len(sequence), MAX_LENGTH_2D)
    if method not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}.")
    marks = "." * len(sequence)
    if constraints is not None:
        marks = read_marks(constraints, sequence, "The constraint")
    wanted = None
    if target is not None:
        check_length(len(sequence), LONGEST_WHOLE)
        wanted = BasePairs.from_dot_bracket(read_marks(target, sequence, "The target"))
    by_shape = read_reactivities(shape, sequence, "SHAPE")
    by_dms = read_reactivities(dms, sequence, "DMS")
    job = _Job(
        sequence,
        by_shape.values if by_shape else None,
        by_dms.values if by_dms else None,
        alignment,
        Constraints.from_marks(marks, sequence),
        load_weights(weights),
    )
    result = _as_published(job) if method == "paper" else _fold(job, method == "best")

    notes = [note for data in (by_shape, by_dms) if data for note in data.notes]
    notes += [*result.notes, *quadruplex_notes(sequence), *_length_notes(sequence)]
    if wanted is not None:
        scores, remarks = score_target(sequence, wanted, result.probabilities)
        result, notes = replace(result, target=scores), [*notes, *remarks]
    energy = free_energy(sequence, result.pairs)
    return replace(result, notes=tuple(notes), free_energy=energy)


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


def family_readings(sequence: RnaSequence) -> tuple[np.ndarray, ...]:
    """If one chain's family is in doubt, pair probabilities that have no such doubt.

    The first follow the family as far as free energy allows, and the second further:
    tertiary contacts can hold a stem that has mismatches.
    """
    free = Constraints.from_marks("." * len(sequence), sequence)
    job = _Job(sequence, None, None, (), free, load_weights(None))
    match, problem = (
        match_family(sequence.codes, job.weights.library),
        job.problem(free.pairs),
    )
    verdict = weigh_family(match, problem, free.pairs) if match else None
    if not (match and verdict and verdict.guides and verdict.doubt > SLIGHT_DOUBT):
        return ()
    trusting = replace(verdict, probabilities=unrivalled(match, problem))
    return tuple(_probabilities(job, own, None) for own in (verdict, trusting))


@dataclass(frozen=True, eq=False)
class _Job:
    sequence: RnaSequence
    shape: np.ndarray | None
    dms: np.ndarray | None
    alignment: tuple[str, ...]
    constraints: Constraints
    weights: Weights

    def problem(self, settled: BasePairs) -> FoldingProblem:
        """ViennaRNA knows no pseudoknots, so those bases are kept from it."""
        nested, *knots = settled.layers() or [settled]
        knotted = [base for layer in knots for pair in layer.pairs for base in pair]
        unpaired = (*self.constraints.unpaired, *knotted)
        paired = tuple(set(self.constraints.paired) - set(knotted))
        costs = None if self.dms is None else pairing_costs(self.dms)
        return FoldingProblem(
            self.sequence, self.shape, nested.pairs, unpaired, paired, costs
        )

    def result(
        self, pairs: BasePairs, probabilities: np.ndarray, notes: tuple[str, ...] = ()
    ) -> SecondaryStructure:
        pairs = self.constraints.enforce(pairs, self.problem(self.constraints.pairs))
        return SecondaryStructure(self.sequence, pairs, probabilities, notes)

    def doubt_reactive(self, probabilities: np.ndarray) -> np.ndarray:
        """Weaken the pairs of bases that probing shows to be flexible."""
        given = [values for values in (self.shape, self.dms) if values is not None]
        if not given:
            return probabilities
        reactivities = np.nan_to_num(given).max(axis=0)
        quiet = np.clip(FLEXIBLE - reactivities, 0, 1).astype(np.float32)
        return probabilities * quiet * quiet[:, None]


def _fold(job: _Job, with_families: bool) -> SecondaryStructure:
    verdict = _family_verdict(job) if with_families else None
    notes, consensus = [verdict.note] if verdict and verdict.family else [], None
    if job.alignment:
        consensus = consensus_probabilities(job.sequence, job.alignment)
        if consensus is None:
            notes.append("The alignment has no usable homolog, so it had no effect.")
        elif not consensus.any():
            notes.append("The alignment supports no stem, so it had no effect.")
        else:
            given = job.constraints.pairs
            consensus, remarks = weigh_alignment(consensus, job.problem(given), given)
            notes += remarks

    guiding = verdict if verdict and verdict.guides else None
    probabilities = _probabilities(job, guiding, consensus)
    if guiding and guiding.doubt:
        probabilities += guiding.doubt * (
            _probabilities(job, None, consensus) - probabilities
        )
    pairs = decode(probabilities)
    if (kisses := kissing_probabilities(job.sequence, pairs)).any():
        _overlay(probabilities, job.doubt_reactive(kisses))
        job.constraints.impose(probabilities)
        pairs = decode(probabilities)
    result = job.result(pairs, probabilities, tuple(notes))
    return replace(result, family=guiding.family if guiding else None)


def _family_verdict(job: _Job) -> Verdict | None:
    joined, places = as_one_chain(job.sequence)
    if not (match := match_family(joined.codes, job.weights.library)):
        return None
    probabilities = match.probabilities[places][:, places]
    match = replace(
        match, probabilities=probabilities, mismatched=match.mismatched[places]
    )
    given = job.constraints.pairs
    verdict = weigh_family(match, job.problem(given), given)
    return replace(verdict, doubt=MOST_DOUBT) if verdict and not match.name else verdict


def _probabilities(
    job: _Job, family: Verdict | None, consensus: np.ndarray | None
) -> np.ndarray:
    """The first three stages, given what homologs suggest: shape (L, L)."""
    suggested = np.zeros((len(job.sequence),) * 2, dtype=np.float32)
    if family:
        suggested += family.probabilities
    if consensus is not None:
        _overlay(suggested, consensus)
    if job.constraints.pairs.pairs:  # the user may be asking for another conformation
        unexpected = job.constraints.pairs.matrix * (suggested < SURE)
        i, j = np.nonzero(np.triu(suggested))
        clear = crossing(unexpected, i, j) < 0.5
        suggested[i, j] = suggested[j, i] = suggested[i, j] * clear
    suggested = job.doubt_reactive(suggested)
    job.constraints.impose(suggested)

    settled = decode(suggested, (SURE,) * len(OPENERS))
    ensembles = ensemble_probabilities(job.problem(settled))
    probabilities = corrected_probabilities(
        job.sequence, ensembles, job.weights.pair_networks
    )
    if job.shape is not None or job.dms is not None:  # the network has not seen them
        heeded = np.minimum(probabilities, ensembles.mean(axis=0))
        probabilities = heeded + job.doubt_reactive(probabilities - heeded)
    _overlay(probabilities, suggested)
    job.constraints.impose(probabilities)
    return probabilities


def _overlay(probabilities: np.ndarray, top: np.ndarray) -> None:
    """Give `top` its bases, and `probabilities` what is left of them, in place."""
    if top.any():
        left = np.clip(1 - top.sum(axis=1)[:, None] + top, 0, 1)
        probabilities *= left * left.T * (1 - top)
        probabilities += top
        one_partner_each(probabilities)


def _as_published(job: _Job) -> SecondaryStructure:
    from e2efold.secondary.paper import two_stage_fold  # imports PyTorch

    if job.shape is not None or job.dms is not None or job.alignment:
        raise InputError("The paper's method takes no SHAPE data, DMS or alignment.")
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
