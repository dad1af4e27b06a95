"""The output folder of a batch: safe file names, and results that can be reused."""

import csv
import hashlib
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import e2efold
from e2efold.downloads import sha256_of
from e2efold.errors import InputError
from e2efold.formats.results import (
    Protected,
    Result,
    beside,
    finished_scores,
    read_result,
    write_result,
)
from e2efold.formats.sequences import DEFAULT_NAME, BadRecord, Record
from e2efold.formats.text import check_writable, is_file, replacing

SUMMARY = "summary.tsv"
LONGEST_ID = 100
"""In bytes. File systems allow 255, and suffixes need some."""
WINDOWS_DEVICE = re.compile(r"^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)
SIDE_FILE_TAG = re.compile(r"\.(?=(pae|model|sample\d+)(\.|$))", re.IGNORECASE)


class ResultFolder:
    """Holds `ID.json` and `ID` + each of `suffixes` for a record, and one summary.

    `settings` are all that results depend on besides their records. A setting that
    names a file stands for the file's content. `inputs` are never written.
    """

    def __init__(
        self,
        path: Path,
        suffixes: Sequence[str],
        settings: Mapping[str, object],
        inputs: Iterable[object],
    ) -> None:
        self.path = path.expanduser()
        check_writable(self.path / SUMMARY)
        self._suffixes = (".json", *suffixes)
        self._protected = Protected([*inputs, *settings.values()])
        self._protected.check([self.path / SUMMARY])
        self._settings = [(name, _content(value)) for name, value in settings.items()]
        self._taken: set[str] = set()
        self._copies: dict[str, int] = {}

    def claim(self, record: Record | BadRecord) -> str:
        """An id that no other record has, and under which no stranger's file lies."""
        stem = safe_name(record.name)
        if record.name == DEFAULT_NAME and isinstance(record, Record):
            stem += "_" + _digest(str(record.sequence))[:6]  # nameless: keep them apart
        key = stem.casefold()
        copy = self._copies.get(key, 1)
        while not self._is_free(id_ := stem if copy == 1 else f"{stem}_{copy}"):
            copy += 1
        if copy > 1:
            self._copies[key] = copy
        self._taken.add(id_.casefold())
        return id_

    def finished(self, id_: str, record: Record) -> dict[str, Any] | None:
        """The scores that an earlier run of this very job left, if it completed."""
        return finished_scores(self.path / id_, self._fingerprint(record))

    def save(self, id_: str, record: Record, result: Result) -> None:
        """Write a record's files."""
        stem = self.path / id_
        write_result(stem, result, self._fingerprint(record), self._protected)

    def _is_free(self, id_: str) -> bool:
        stem = self.path / id_
        present = [p for end in self._suffixes if (p := beside(stem, end)).exists()]
        return (
            id_.casefold() not in self._taken
            and not any(path in self._protected for path in present)
            and (not present or read_result(stem) is not None)
        )

    def _fingerprint(self, record: Record) -> str:
        return _digest(repr((e2efold.__version__, self._settings, record)))


def safe_name(name: str) -> str:
    """A file name that stays in its folder on any system."""
    kept = (
        c if c in ".-" or unicodedata.category(c)[0] in "LMN" else "_"
        for c in unicodedata.normalize("NFC", name)
    )
    short = "".join(kept).lstrip("._-").encode()[:LONGEST_ID].decode(errors="ignore")
    plain = SIDE_FILE_TAG.sub("_", short.rstrip("."))
    return WINDOWS_DEVICE.sub("_", plain) or "record"


@contextmanager
def table(
    path: Path, columns: Sequence[str]
) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Give a function that adds a row to a TSV file, which appears at the end."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        writer = csv.DictWriter(
            spool, columns, extrasaction="ignore", delimiter="\t", lineterminator="\n"
        )
        writer.writeheader()
        yield lambda row: writer.writerow({k: _cell(v) for k, v in row.items()})
        spool.seek(0)
        with replacing(path) as draft, draft.open("w", encoding="utf-8") as stream:
            shutil.copyfileobj(spool, stream)


def _cell(value: Any) -> Any:
    """Text stays on its line, and a spreadsheet does not take it for a formula."""
    if not isinstance(value, str):
        return value
    text = " ".join(value.split()).encode(errors="replace").decode()
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text


def _content(setting: object) -> object:
    if not isinstance(setting, str | Path) or not is_file(setting):
        return setting
    file = Path(setting).expanduser()
    if not file.is_file():
        raise InputError(f"{setting} is a pipe, but a batch reads it more than once.")
    try:
        return sha256_of(file)
    except OSError as error:
        raise InputError(f"Cannot read {setting}: {error.strerror}.") from error


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
