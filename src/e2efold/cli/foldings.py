"""Running `debfold`, and showing its results."""

from functools import partial
from pathlib import Path
from typing import Any

from e2efold.cli.batch import Scores, peek, run_records
from e2efold.cli.console import printable, show_json, show_note
from e2efold.errors import InputError
from e2efold.formats.results import Protected
from e2efold.formats.sequences import BadRecord, Record, read_records
from e2efold.formats.text import check_writable, file_suffix, write_text
from e2efold.jobs.debfold_task import debfold_task, with_absolute_paths
from e2efold.jobs.executors import run_one
from e2efold.jobs.result_folder import ResultFolder
from e2efold.secondary.result import SUFFIXES, energy_lines
from e2efold.secondary.weights import PACKAGED

COLUMNS = ("dot_bracket", "confidence", "family", "free_energy")
TARGET_COLUMNS = ("target_probability", "ensemble_defect", "target_free_energy")
UNWRITTEN_KINDS = (".png", ".jpg", ".pdf", ".eps", ".ps", ".txt", ".db", ".cif", ".pdb")
"""Names that were surely meant for a file, not for a folder."""


def fold_input(
    source: str,
    chain: str | None,
    keywords: dict[str, Any],
    output: Path | None,
    jobs: int,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Fold every record. `keywords` are those of `e2efold.debfold`."""
    keywords = with_absolute_paths(keywords)
    first, records = peek(read_records(source, chain, with_pairs=False))
    if output and file_suffix(output) in SUFFIXES + UNWRITTEN_KINDS:
        Protected([source, *keywords.values()]).check([output])
        scores = _fold_to_file(first, keywords, output, scheduler)
        if as_json:
            show_json(scores)
        else:
            _show(scores["name"], scores)
        for note in scores["notes"]:
            show_note(note)
        return

    folder = None
    suffixes: tuple[str, ...] = ()
    if output:
        suffixes = tuple(suffix for suffix in SUFFIXES if suffix != ".json")
        settings = keywords | {"weights": keywords["weights"] or PACKAGED}
        folder = ResultFolder(output, suffixes, settings, [source], "debfold")
    run_records(
        partial(debfold_task, keywords, suffixes),
        source,
        records,
        show=_show,
        folder=folder,
        columns=COLUMNS + (() if keywords["target"] is None else TARGET_COLUMNS),
        jobs=jobs,
        scheduler=scheduler,
        as_json=as_json,
    )


def _fold_to_file(
    records: list[Record | BadRecord],
    keywords: dict[str, Any],
    output: Path,
    scheduler: str | None,
) -> Scores:
    suffix = file_suffix(output)
    if suffix not in SUFFIXES:
        raise InputError(f"debfold writes {', '.join(SUFFIXES)}, but not {suffix}.")
    if len(records) > 1:
        raise InputError(
            f"The input holds several RNAs, and {output} has room for one; "
            "give -o a folder."
        )
    if isinstance(records[0], BadRecord):
        raise InputError(records[0].problem)
    check_writable(output)
    result = run_one(partial(debfold_task, keywords, (suffix,)), records[0], scheduler)
    write_text(output, result.files[suffix])
    return result.scores


def _show(name: str, scores: Scores) -> None:
    structure = f"{scores['dot_bracket']} ({scores['confidence']:.2f})"
    lines = [f">{printable(name)}", scores["sequence"], structure]
    if "ensemble_defect" in scores:  # as comments, so that it still reads as input
        lines += [f"# {line}" for line in energy_lines(scores)]
    print(*lines, sep="\n", flush=True)
