"""Results go to standard output; progress, notes and errors to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import length_hint
from typing import Any, TypeVar

T = TypeVar("T")


def show_note(note: str) -> None:
    """Tell the user something that is not a result."""
    print(f"Note: {printable(note)}", file=sys.stderr)


def show_error(message: str) -> None:
    """Tell the user what failed. To fail, raise an `E2EFoldError` instead."""
    print(f"Error: {printable(message)}", file=sys.stderr)


def show_json(result: Any) -> None:
    """Print one result on one line."""
    print(json.dumps(result, allow_nan=False), flush=True)


def show_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Print labelled values, one a line."""
    show_table(list(fields), text_columns=2)


def show_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Print aligned columns: the first ones to the left, numbers to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if k < text_columns else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print(printable("  ".join(cells).rstrip()), flush=True)


def printable(text: str) -> str:
    """Blank out control characters, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """Give a function that names the current stage beside a spinner, on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _stage: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as spinner:
        yield lambda stage: spinner.update(Text(stage))


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Give a function that counts one more job as done, on a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def tracked(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Iterate behind a `progress_bar`."""
    with progress_bar(label, total or length_hint(items) or None) as advance:
        for item in items:
            yield item
            advance()
