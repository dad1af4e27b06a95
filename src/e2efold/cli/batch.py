"""What `predict` and `debfold` share when they run records: progress and a summary."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from e2efold.cli.console import progress_bar, show_error, show_json, show_note
from e2efold.errors import E2EFoldError, InputError
from e2efold.formats.results import Result
from e2efold.formats.sequences import BadRecord, Record
from e2efold.formats.text import is_file, open_text
from e2efold.jobs.batch import Outcome, run_batch
from e2efold.jobs.executors import executor
from e2efold.jobs.result_folder import ResultFolder

Scores = dict[str, Any]


def run_records(
    task: Callable[[Record], Result],
    source: str,
    records: Iterable[Record | BadRecord],
    *,
    show: Callable[[str, Scores], None],
    folder: ResultFolder | None = None,
    columns: Sequence[str] = (),
    row: Callable[[Scores], Mapping[str, Any]] = lambda scores: scores,
    said_once: Sequence[str] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    as_json: bool = False,
) -> None:
    """Run a picklable task on the records of `source`, and fail if any of them did.

    `show` prints an id's scores. `row` turns them into the summary's `columns`. A note
    in `said_once` is the same for every record, so it is not repeated.
    """
    first, records = peek(records)
    alone = len(first) == 1
    if alone and isinstance(first[0], BadRecord):
        raise InputError(first[0].problem)

    count, failed, reused = 0, 0, 0
    said: set[str] = set()
    with ExitStack() as stack:
        submit = stack.enter_context(executor(jobs, scheduler))
        add_row: Callable[[Mapping[str, Any]], None] | None = None
        if folder:
            header = ("id", "length", "status", *columns, "message")
            add_row = stack.enter_context(folder.summary.rows(header))
        total = 1 if alone else _count_records(source)
        advance = stack.enter_context(progress_bar("Folding", total))

        for outcome in run_batch(task, records, submit, folder, advance):
            count, reused = count + 1, reused + outcome.reused
            label = "" if alone else f"{outcome.id}: "
            if add_row:
                add_row(_summary_row(outcome, row))
            if outcome.scores is None:
                if alone:
                    raise E2EFoldError(outcome.problem)
                failed += 1
                show_error(f"{label}{outcome.problem}")
                if as_json:
                    show_json(_summary_row(outcome, row))
                continue
            if as_json:
                show_json({"id": outcome.id, "status": "ok", **outcome.scores})
            else:
                show(outcome.id, outcome.scores)
            for note in outcome.scores.get("notes", ()):
                if note not in said_once:
                    show_note(label + note)
                elif note not in said:
                    said.add(note)
                    show_note(note)

    for note in (*folder.notes, *folder.summary.notes) if folder else ():
        show_note(note)
    if reused:
        show_note(f"{reused:,} of {count:,} results were kept from an earlier run.")
    if failed:
        where = f"; see {folder.summary.path}" if folder else ""
        raise E2EFoldError(f"{failed:,} of {count:,} records failed{where}.")


def peek(
    records: Iterable[Record | BadRecord],
) -> tuple[list[Record | BadRecord], Iterator[Record | BadRecord]]:
    """The first two records, which tell one job from a batch, and then all of them."""
    rest = iter(records)
    first = list(islice(rest, 2))
    return first, chain(first, rest)


def _summary_row(
    outcome: Outcome, row: Callable[[Scores], Mapping[str, Any]]
) -> dict[str, Any]:
    record = outcome.record
    length = len(record.sequence) if isinstance(record, Record) else None
    known = {"id": outcome.id, "length": length}
    if outcome.scores is None:
        return known | {"status": "failed", "message": outcome.problem}
    return {**row(outcome.scores), **known, "status": "ok"}


def _count_records(source: str) -> int | None:
    """For the progress bar, if it is shown and the input can be read twice."""
    if not (sys.stderr.isatty() and is_file(source) and Path(source).is_file()):
        return None
    with open_text(source) as lines:
        return sum(line.lstrip().startswith(">") for line in lines) or None
