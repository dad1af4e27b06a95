"""Opening users' text files, and writing files that appear whole or not at all."""

import csv
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO
from uuid import uuid4

from e2efold.errors import InputError

STANDARD_INPUT = "-"
GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Stream a file, gzipped or not, or `-`. A failure to read is an `InputError`."""
    try:
        with ExitStack() as stack:
            stream: Any
            if str(path) == STANDARD_INPUT:
                stream = io.BufferedReader(sys.stdin.buffer)  # type: ignore[type-var]
            else:
                stream = stack.enter_context(Path(path).expanduser().open("rb"))
            if stream.peek().startswith(GZIP_MAGIC):
                stream = stack.enter_context(gzip.open(stream))
            encoding = json.detect_encoding(stream.peek(4))
            yield io.TextIOWrapper(stream, encoding, errors="replace")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {_reason(error)}.") from error


def read_text(path: str | Path) -> str:
    """The whole of `open_text`."""
    with open_text(path) as stream:
        return stream.read()


def read_table(path: str | Path, *columns: str) -> list[dict[str, str]]:
    """The rows of a tab-separated table, whose header must name these columns."""
    with open_text(path) as stream:
        rows = csv.DictReader(stream, delimiter="\t")
        if missing := [name for name in columns if name not in (rows.fieldnames or ())]:
            raise InputError(f"{path} has no column {missing[0]!r}.")
        return list(rows)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Give a draft to fill, which takes the place of `path` only if all goes well."""
    target = Path(path).expanduser()
    draft = target.parent / f".{uuid4().hex}.part"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {_reason(error)}.") from error


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 atomically, gzipped if the name ends in `.gz`, making the folder."""
    write_texts({Path(path): text})


def write_texts(texts: Mapping[Path, str]) -> None:
    """As `write_text`. No file is replaced until the drafts of all are on the disk."""
    with ExitStack() as stack:
        for path, text in texts.items():
            content = text.encode(errors="replace")
            if path.suffix.lower() == ".gz":
                content = gzip.compress(content, mtime=0)
            stack.enter_context(replacing(path)).write_bytes(content)


def check_writable(path: str | Path) -> None:
    """Refuse a place where no file can be made, before the work of filling it."""
    target = Path(path).expanduser().absolute()
    folder = next(parent for parent in target.parents if os.path.exists(parent))  # noqa: PTH110
    if os.path.isdir(target):  # noqa: PTH112
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


def file_suffix(path: str | Path) -> str:
    """The lower-case extension, looking through `.gz`: `.cif` for `1EHZ.CIF.gz`."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


def file_stem(path: str | Path) -> str:
    """The name without its extension, looking through `.gz`."""
    file = Path(path)
    return (file.with_suffix("") if file.suffix.lower() == ".gz" else file).stem


def is_file(text: str | Path) -> bool:
    """Whether an argument names a file or pipe. Any text may be tried, however long."""
    path = os.path.expanduser(text)  # noqa: PTH111
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112


def _reason(error: Exception) -> str:
    reason = getattr(error, "strerror", None) or str(error)
    return reason[:1].lower() + reason[1:]
