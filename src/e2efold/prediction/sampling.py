"""Different views of the evidence, so that samples differ in more than noise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from e2efold.molecule.estimate import Estimate
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import Structure
from e2efold.network.interface import Confidence, Evidence, Model
from e2efold.prediction.options import Options
from e2efold.prediction.restraining import restrained
from e2efold.prediction.unpairing import estimate_without
from e2efold.secondary.decoding import alternatives


@dataclass(frozen=True, eq=False)
class StatedEvidence(Evidence):
    """With what no network can be told of."""

    unpaired: tuple[int, ...] = ()
    """The bases marked `x`."""
    readings: tuple[np.ndarray, ...] = ()
    """Pair probabilities (L, L) that each take one side, where the others hedge."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One run of the network."""

    evidence: Evidence
    estimate: Estimate
    impartial: Estimate | None = None
    """If this run was told to assume a pairing, the one that assumed nothing."""

    def confidence(self, model: Model, structure: Structure) -> Confidence:
        """A network trusts the pairs that it is given, so it is not the only judge.

        `ptm` ranks the samples. As a mean, it would often put a worse one first.
        """
        own = model.assess(self.estimate, structure)
        if self.impartial is None:
            return own
        other = model.assess(self.impartial, structure)
        errors = own.aligned_error
        if errors is not None and other.aligned_error is not None:
            errors = (errors + other.aligned_error) / 2
        ptm = own.ptm and other.ptm and min(own.ptm, other.ptm)
        return Confidence((own.plddt + other.plddt) / 2, errors, ptm)


def trials(
    model: Model,
    evidence: Evidence,
    count: int,
    options: Options,
    progress: Callable[[str], None],
) -> Iterator[Trial]:
    """Run the network on each variant in turn: a long RNA's distograms are large."""
    stated = evidence if isinstance(evidence, StatedEvidence) else None
    unpaired, readings = (stated.unpaired, stated.readings) if stated else ((), ())
    first = None
    for k, (variant, seed) in enumerate(variants(evidence, count, options.seed), 1):
        progress("Running the network" + (f" ({k} of {count})" if count > 1 else ""))
        run = partial(
            model.estimate,
            recycles=options.recycles,
            seed=seed,
            converge=options.converge,
        )
        run_unpaired = partial(estimate_without, run, unpaired=unpaired)
        estimate = restrained(run_unpaired, variant, evidence.ranges)
        assumed = variant.pairs_given and not evidence.pairs_given
        rivals = [Trial(variant, estimate, first if assumed else None)]
        for reading in () if first else readings:
            told = replace(variant, pair_probabilities=reading)
            rivals.append(
                Trial(told, restrained(run_unpaired, told, told.ranges), estimate)
            )
        yield _surest(model, rivals)
        first = first or estimate


def _surest(model: Model, rivals: list[Trial]) -> Trial:
    """A network that is told of rival pairings melts them together."""
    if len(rivals) == 1:
        return rivals[0]
    scores = [model.assess(t.estimate, t.estimate.structure).ptm or 0 for t in rivals]
    return rivals[int(np.argmax(scores))]


def variants(
    evidence: Evidence, count: int, seed: int
) -> Iterator[tuple[Evidence, int | None]]:
    """Evidence and a network seed for each sample; first, the best of both.

    The others assume one plausible pairing each, unless pairs are given, and go
    round the templates: all of them, none, then each alone.
    """
    yield evidence, None
    if count == 1:
        return
    probabilities, templates = evidence.pair_probabilities, evidence.templates
    pairings: list[BasePairs] = []
    if probabilities is not None and not evidence.pairs_given:
        pairings = alternatives(evidence.sequence, probabilities, count, seed)[1:]
    subsets = [templates]
    if templates:
        subsets += [(), *((one,) for one in templates if len(templates) > 1)]

    seeds = np.random.default_rng(seed).integers(2**31, size=count).tolist()
    for k in range(1, count):
        variant = replace(evidence, templates=subsets[k % len(subsets)])
        if k <= len(pairings):
            assumed = pairings[k - 1].matrix
            variant = replace(variant, pair_probabilities=assumed, pairs_given=True)
        yield variant, seeds[k]
