"""From a sequence to its models.

sequence (+ pairs, SHAPE, alignment, templates, map: all optional)
  -> secondary   DEBFold: pair probabilities
  -> network     E2Efold-3D: distograms, frames, torsions, pLDDT
  -> refine      fold ideal nucleotides under restraints (and into the map), then AMBER
  -> Prediction, compared with a native if there is one
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from e2efold.errors import ChemistryError
from e2efold.formats.sequences import Record
from e2efold.molecule.structure import Structure
from e2efold.network.fallback import falling_back
from e2efold.network.interface import Evidence, Model
from e2efold.network.weights import weights_path
from e2efold.prediction.copies import copied_evidence
from e2efold.prediction.in_map import fold_into_map
from e2efold.prediction.inputs import Inputs, read_inputs, refuse_unusable
from e2efold.prediction.options import Options
from e2efold.prediction.provenance import caveats, provenance
from e2efold.prediction.result import Prediction, Sample, TemplateUse
from e2efold.prediction.sampling import StatedEvidence, Trial, trials
from e2efold.prediction.threads import reproducible
from e2efold.prediction.unpairing import opened
from e2efold.refine.build import build
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.secondary.fold import debfold, family_readings
from e2efold.secondary.quadruplex import quadruplex_notes
from e2efold.templates.choice import TemplateSearch, find_templates

Progress = Callable[[str], None]

LONGEST_REREAD = 200
"""Up to here, the network chooses between the readings of a family in doubt."""


@falling_back
def predict(
    record: Record, options: Options, progress: Progress = lambda _stage: None
) -> Prediction:
    """Fold one RNA. `progress` is told each stage as it begins."""
    inputs = read_inputs(record, options)
    progress("Loading the model")
    model = _load(options)
    refuse_unusable(model, inputs, options)

    fold = _refined if inputs.map is None else _fitted
    with reproducible():
        evidence, notes = _evidence(model, inputs, options, progress)
        every = inputs.copied(options.copies)
        told = replace(copied_evidence(evidence, options.copies), ranges=every.ranges)
        samples = fold(model, told, every, options, progress)
    if inputs.native is not None:
        progress("Comparing with the native")
        samples = [_compared(sample, inputs.native) for sample in samples]

    return Prediction(
        record.name,
        record.sequence,
        tuple(samples),
        provenance(model, inputs, options),
        inputs.notes + notes + caveats(model, every, options, samples),
        evidence.pair_probabilities,
    )


def _load(options: Options) -> Model:
    weights_path(str(options.model))  # torch takes a second to import, so fail first
    from e2efold.network.models import load_model

    return load_model(str(options.model), options.device)


def _evidence(
    model: Model, inputs: Inputs, options: Options, progress: Progress
) -> tuple[StatedEvidence, tuple[str, ...]]:
    """Gather what this model can be told, and the notes on it."""
    sequence, search = inputs.sequence, TemplateSearch()
    probabilities: np.ndarray | None
    readings: tuple[np.ndarray, ...] = ()
    if inputs.pairs is None and "pairs" in model.uses:
        progress("Predicting base pairs")
        folded = debfold(
            sequence,
            **inputs.probing,
            alignment=inputs.alignment,
            constraints=inputs.stated.marks if inputs.stated else None,
            method=options.method,
        )
        probabilities, notes = folded.probabilities, folded.notes
        if folded.family and _is_short_and_bare(inputs, options):
            readings = family_readings(sequence)
    else:
        probabilities = None if inputs.pairs is None else inputs.pairs.matrix
        notes = quadruplex_notes(sequence)
    if "templates" in model.uses and not options.declines_templates:
        assert probabilities is not None
        progress("Searching for templates")
        sources = options.template_sources
        search = find_templates(sequence, probabilities, sources, inputs.native)
    evidence = StatedEvidence(
        sequence,
        probabilities,
        inputs.pairs is not None,
        inputs.alignment if "alignment" in model.uses else (),
        search.templates,
        unpaired=inputs.unpaired,
        readings=readings,
    )
    return evidence, notes + search.notes


def _is_short_and_bare(inputs: Inputs, options: Options) -> bool:
    """Whether it is one short chain, and the user gave no evidence of its pairs."""
    told = inputs.probing or inputs.alignment or inputs.stated
    alone = len(inputs.sequence.chains) * options.copies == 1
    return alone and not told and len(inputs.sequence) <= LONGEST_REREAD


def _refined(
    model: Model,
    evidence: Evidence,
    inputs: Inputs,
    options: Options,
    progress: Progress,
) -> list[Sample]:
    """The samples that reach valid chemistry, best first."""
    samples, failure = [], None
    for trial in trials(model, evidence, options.samples, options, progress):
        structure = trial.estimate.structure
        try:
            if not options.raw:
                progress("Refining")
                structure = build(
                    trial.estimate, seed=options.seed, minimize=options.minimize
                )
                structure = _opened(structure, inputs, options)
        except ChemistryError as error:
            failure = error
        else:
            samples.append(_sample(model, trial, structure, inputs))
    if failure and not samples:
        raise failure
    return sorted(samples, key=lambda s: (_unmet(s), -(s.ptm or 0), -s.mean_plddt))


def _fitted(
    model: Model,
    evidence: Evidence,
    inputs: Inputs,
    options: Options,
    progress: Progress,
) -> list[Sample]:
    """The fits that explain the map best."""
    assert inputs.map is not None
    samples = [
        replace(
            _sample(model, trial, _opened(fit.structure, inputs, options), inputs),
            map_fit=fit,
            ptm=None,
        )
        for trial, fit in fold_into_map(model, evidence, inputs.map, options, progress)
    ]
    return [sample.trimmed(options.trim) for sample in sorted(samples, key=_unmet)]


def _unmet(sample: Sample) -> int:
    return len(sample.restraints.unmet) if sample.restraints else 0


def _opened(structure: Structure, inputs: Inputs, options: Options) -> Structure:
    seed, minimize = options.seed, options.minimize
    return opened(
        structure, inputs.unpaired, seed=seed, minimize=minimize, ranges=inputs.ranges
    )


def _sample(model: Model, trial: Trial, structure: Structure, inputs: Inputs) -> Sample:
    confidence, templates = trial.confidence(model, structure), trial.evidence.templates
    pairs = find_base_pairs(structure)
    sample = Sample(
        replace(structure, residue_ids=inputs.residue_ids, b_factors=confidence.plddt),
        pairs,
        confidence.aligned_error,
        tuple(TemplateUse(t.name, t.identity, t.coverage) for t in templates),
        wrongly_paired=tuple(i for i in inputs.unpaired if i in pairs.indices),
        restraints=inputs.ranges.report(structure) if inputs.ranges else None,
        ptm=confidence.ptm,
    )
    if inputs.pairs is None:
        return sample
    given, formed = set(inputs.pairs.pairs), set(pairs.pairs)
    return replace(
        sample,
        pair_agreement=len(given & formed) / len(given),
        added_pairs=len(formed - given),
        missing_pairs=tuple(sorted(given - formed)),
    )


def _compared(sample: Sample, native: Structure) -> Sample:
    """Score a sample and lay it on the native, unless it belongs in a map."""
    from e2efold.scoring.compare import compare  # SciPy's optimisers are slow to import

    comparison = compare(sample.structure, native)
    if sample.map_fit is not None:
        return replace(sample, comparison=comparison)
    moved = sample.structure.moved(comparison.rotation, comparison.translation)
    return replace(sample, structure=moved, comparison=comparison.superposed())
