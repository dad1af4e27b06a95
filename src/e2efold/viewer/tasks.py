"""The viewers' jobs, as the worker process runs them. Each gives cards to show."""

import io
import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path

import e2efold
from e2efold.errors import E2EFoldError
from e2efold.formats.results import Result
from e2efold.formats.sequences import Record
from e2efold.formats.structures import StructureFile
from e2efold.molecule.structure import default_residue_ids
from e2efold.prediction import revision
from e2efold.prediction.options import Options
from e2efold.prediction.pipeline import predict
from e2efold.prediction.report import evidence_fields, map_fields, other_sample_fields
from e2efold.prediction.result import Prediction, Sample
from e2efold.secondary.result import energy_lines
from e2efold.viewer import report
from e2efold.viewer.card import Card, comparison_values
from e2efold.viewer.report import Report, title

Progress = Callable[[str], None]


def fold(
    record: Record,
    options: Options,
    labels: dict[str, str],
    notes: tuple[str, ...],
    *,
    progress: Progress,
) -> tuple[list[Card], Result]:
    """A card a sample, and all the files. `labels` names the inputs that are open."""
    prediction = predict(record, options, progress)
    made = prediction.provenance
    provenance = made._replace(
        evidence=made.evidence | labels, options=made.options | labels
    )
    prediction = replace(
        prediction, provenance=provenance, notes=notes + prediction.notes
    )
    cards = [_sample_card(prediction, sample, labels) for sample in prediction.samples]
    only = cards[0].result if len(cards) == 1 else None
    return cards, only or prediction.result()


def revise(
    command: str,
    name: str,
    model: StructureFile,
    options: Options,
    *,
    progress: Progress,
) -> tuple[list[Card], Result]:
    """Run `fit` or `refine`."""
    revised: revision.Revision = getattr(revision, command)(model, options, progress)
    structure, pairs, result = revised.structure, revised.pairs, revised.result()
    card = Card(
        Report(title("E2EFold", name, pairs), revised.fields(), notes=revised.notes),
        structure.sequence,
        structure.residue_ids,
        pairs,
        revised.sample.map_values(),
        result,
    )
    return [card], result


def debfold(
    record: Record, options: Options, save: Path | None, *, progress: Progress
) -> Card:
    """Predict base pairs, and write them if asked to."""
    progress("Predicting base pairs")
    folded = e2efold.debfold(record, **options.keywords("debfold"))
    rows = [
        ("Confidence", f"{folded.confidence:.2f} (the F1 score to expect)"),
    ]
    if folded.family:
        rows.append(("Family", folded.family))
    if save:
        folded.save(save)
        rows.append(("Saved", str(save)))
    rows += [line.partition(": ")[::2] for line in energy_lines(folded.to_json())]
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
    structure, values = sample.structure, sample.map_values() | {"plddt": sample.plddt}
    numbers, fitted = sample.to_dict(), sample.map_fit
    rows = report.prediction_rows(prediction, sample) + evidence_fields(numbers)
    if fitted:
        rows += [("Map", labels["map"]), *map_fields(numbers)]
    if scores := sample.comparison:
        rows += report.comparison_rows(scores, labels["native"], fitted is not None)
        values |= comparison_values(scores)
    if sample is prediction.best:
        rows += other_sample_fields(prediction.to_dict())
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
