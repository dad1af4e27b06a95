"""The output folder of a batch: safe file names, and results that can be reused."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import e2efold
from e2efold.downloads import sha256_of
from e2efold.errors import InputError
from e2efold.formats.results import (
    Place,
    Protected,
    Result,
    beside,
    checksum,
    finished_scores,
    kept_note,
    write_result,
)
from e2efold.formats.sequences import DEFAULT_NAME, BadRecord, Record
from e2efold.formats.text import check_writable, is_file
from e2efold.jobs.summary import Summary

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
        command: str = "predict",
    ) -> None:
        self.path = path.expanduser()
        self._command = command
        self._suffixes = (".json", *suffixes)
        self._protected = Protected([*inputs, *settings.values()])
        check_writable(self.path / "summary.tsv")
        self.summary = Summary(self.path, command, self._protected)
        self.notes: list[str] = []
        """On the files that took another name."""
        self._settings = [(name, _content(value)) for name, value in settings.items()]
        self._taken: set[str] = set()
        self._copies: dict[str, int] = {}

    def claim(self, record: Record | BadRecord) -> str:
        """An id that no other record has, and under which no file is in the way."""
        stem = safe_name(record.name)
        if record.name == DEFAULT_NAME and isinstance(record, Record):
            stem += (
                "_" + checksum(str(record.sequence))[:6]
            )  # nameless: keep them apart
        key = stem.casefold()
        copy = self._copies.get(key, 1)
        kept = None
        while True:
            id_ = stem if copy == 1 else f"{stem}_{copy}"
            if id_.casefold() not in self._taken:
                if (obstacle := self._obstacle(id_)) is None:
                    break
                kept = kept or obstacle
            copy += 1
        if kept and isinstance(record, Record):
            self.notes.append(kept_note(kept, self.path / f"{id_}.*"))
        if copy > 1:
            self._copies[key] = copy
        self._taken.add(id_.casefold())
        return id_

    def finished(self, id_: str, record: Record) -> dict[str, Any] | None:
        """The scores that an earlier run of this very job left, if it completed."""
        return finished_scores(self.path / id_, self._fingerprint(record))

    def save(self, id_: str, record: Record, result: Result) -> None:
        """Write a record's files."""
        result, job = replace(result, command=self._command), self._fingerprint(record)
        self.notes += write_result(self.path / id_, result, job, self._protected).notes

    def _obstacle(self, id_: str) -> Path | None:
        """A file of this id that is not ours to replace."""
        place = Place(self.path / id_, self._command, self._protected)
        ends = (*self._suffixes, *place.listed)
        return next((beside(place.stem, e) for e in ends if not place.is_free(e)), None)

    def _fingerprint(self, record: Record) -> str:
        return checksum(repr((e2efold.__version__, self._settings, record)))


def safe_name(name: str) -> str:
    """A file name that stays in its folder on any system."""
    kept = (
        c if c in ".-" or unicodedata.category(c)[0] in "LMN" else "_"
        for c in unicodedata.normalize("NFC", name)
    )
    short = "".join(kept).lstrip("._-").encode()[:LONGEST_ID].decode(errors="ignore")
    plain = SIDE_FILE_TAG.sub("_", short.rstrip("."))
    return WINDOWS_DEVICE.sub("_", plain) or "record"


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
