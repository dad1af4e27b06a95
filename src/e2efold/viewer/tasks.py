"""The viewers' jobs, as the worker process runs them. Each gives cards to show."""

import io
import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import e2efold
from e2efold.cryoem import fitting
from e2efold.cryoem.handover import fit_result
from e2efold.cryoem.map_fit import MapFit
from e2efold.errors import E2EFoldError
from e2efold.formats.results import Result
from e2efold.formats.sequences import Record
from e2efold.molecule.structure import Structure, default_residue_ids
from e2efold.prediction.options import Options
from e2efold.prediction.pipeline import predict
from e2efold.prediction.result import Prediction, Sample
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.viewer import report
from e2efold.viewer.card import Card, comparison_values
from e2efold.viewer.report import Report, title

Progress = Callable[[str], None]


def fold(
    record: Record, options: Options, labels: dict[str, str], *, progress: Progress
) -> tuple[list[Card], Result]:
    """A card a sample, and all the files. `labels` names the inputs that are open."""
    prediction = predict(record, options, progress)
    evidence = prediction.provenance.evidence | labels
    provenance = prediction.provenance._replace(evidence=evidence)
    prediction = replace(prediction, provenance=provenance)
    cards = [_sample_card(prediction, sample, labels) for sample in prediction.samples]
    only = cards[0].result if len(cards) == 1 else None
    return cards, only or prediction.result()


def fit(
    name: str, model: Structure, options: Options, *, progress: Progress
) -> tuple[list[Card], Result]:
    """Fold a model into the map of `options`."""
    assert not isinstance(options.map, str | Path | None)
    volume = fitting.prepare_map(options.map, options.resolution, options.region)
    fitted = fitting.fit(
        [model], volume, seed=options.seed, minimize=options.minimize, progress=progress
    )
    structure = fitted.trimmed() if options.trim else fitted.structure
    pairs = find_base_pairs(structure)
    result = fit_result(fitted, ".cif", trim=options.trim)
    notes = (
        *fitted.notes,
        "Only RNA is kept, with modified residues as their parents.",
    )
    card = Card(
        Report(title("E2EFold", name, pairs), fitted.fields(), notes=notes),
        structure.sequence,
        structure.residue_ids,
        pairs,
        {"correlation": _correlations(fitted, structure)},
        result,
    )
    return [card], result


def debfold(
    record: Record, evidence: dict[str, Any], save: Path | None, *, progress: Progress
) -> Card:
    """Predict base pairs, and write them if asked to."""
    progress("Predicting base pairs")
    folded = e2efold.debfold(record, **evidence)
    rows = [
        ("Confidence", f"{folded.confidence:.2f} (the F1 score to expect)"),
    ]
    if folded.family:
        rows.append(("Family", folded.family))
    if save:
        folded.save(save)
        rows.append(("Saved", str(save)))
    heading = title("DEBFold", record.name, folded.pairs)
    return Card(
        Report(heading, rows, (str(record.sequence), folded.dot_bracket), folded.notes),
        record.sequence,
        record.residue_ids or default_residue_ids(record.sequence),
        folded.pairs,
        probabilities=folded.probabilities,
    )


def shell(words: list[str], *, progress: Progress) -> str:
    """Run the `e2efold` program, which a viewer's user may not have on the path."""
    progress("Running")
    sys.argv, output = ["e2efold", *words], io.StringIO()
    try:
        with redirect_stdout(output), redirect_stderr(output):
            runpy.run_module("e2efold", run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise E2EFoldError(
                output.getvalue().strip().removeprefix("Error: ")
            ) from None
    return output.getvalue().strip()


def _sample_card(
    prediction: Prediction, sample: Sample, labels: dict[str, str]
) -> Card:
    structure, values = sample.structure, {"plddt": sample.plddt}
    rows = report.prediction_rows(prediction, sample, labels.get("templates"))
    if fitted := sample.map_fit:
        rows += [("Map", labels["map"]), *fitted.fields()]
        values["correlation"] = _correlations(fitted, structure)
    if scores := sample.comparison:
        rows += report.comparison_rows(scores, labels["native"], fitted is not None)
        values |= comparison_values(scores)
    if sample is prediction.best:
        for rank, other in enumerate(prediction.samples[1:], start=2):
            rows.append((f"Sample {rank}", report.sample_summary(other)))
    return Card(
        Report(
            title("E2EFold", prediction.name, sample.pairs),
            rows,
            notes=prediction.notes,
        ),
        structure.sequence,
        structure.residue_ids,
        sample.pairs,
        values,
        replace(prediction, samples=(sample,)).result(),
    )


def _correlations(fitted: MapFit, structure: Structure) -> np.ndarray:
    """Of the residues of `structure`, which may have been trimmed."""
    whole = len(structure) == len(fitted.structure)
    return fitted.residue_correlations[slice(None) if whole else fitted.supported]
