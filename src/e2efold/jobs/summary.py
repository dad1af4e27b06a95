"""A batch's table of results. It obeys the rule of `formats.results`, too."""

import csv
import io
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from e2efold.formats.results import Protected, file_checksum, kept_note, read_result
from e2efold.formats.text import read_text, replacing, write_text

SUMMARY = "summary.tsv"
LEDGER = ".e2efold.json"
"""Which command wrote each summary of a folder, and its checksum."""
LEDGER_FORMAT = {"format": "e2efold-summaries", "format_version": 1}
FIRST_RELEASE_HEADERS = {
    "predict": "id\tlength\tstatus\tmean_plddt\tdot_bracket\tpair_agreement\t",
    "debfold": "id\tlength\tstatus\tdot_bracket\tconfidence\tfamily\tmessage\n",
}

AddRow = Callable[[Mapping[str, Any]], None]


class Summary:
    """`summary.tsv` or, if that is not the command's to replace, `summary_2.tsv`."""

    def __init__(self, folder: Path, command: str, inputs: Protected) -> None:
        self._folder, self._command, self._inputs = folder, command, inputs
        self.path = folder / SUMMARY
        self._adopted = None
        if SUMMARY not in self._ledger() and _is_first_release(self.path, command):
            self._adopted = [command, file_checksum(self.path)]

    @contextmanager
    def rows(self, columns: Sequence[str]) -> Iterator[AddRow]:
        """Give a function that adds a row. The file's name is settled at the end."""
        with table(self._free_path, columns) as add_row:
            yield add_row
        written = self._ledger() | {self.path.name: self._entry(self.path)}
        ledger = LEDGER_FORMAT | {"files": written}
        write_text(self._folder / LEDGER, json.dumps(ledger) + "\n")

    @property
    def notes(self) -> list[str]:
        usual = self._folder / SUMMARY
        return [] if self.path == usual else [kept_note(usual, self.path)]

    def _free_path(self) -> Path:
        known = {SUMMARY: self._adopted} | self._ledger()
        for number in count(2):
            own = known.get(self.path.name) == self._entry(self.path)
            if not os.path.lexists(self.path) or (
                own and self.path not in self._inputs
            ):
                break
            self.path = self._folder / f"summary_{number}.tsv"
        return self.path

    def _entry(self, path: Path) -> list[str | None]:
        return [self._command, file_checksum(path)]

    def _ledger(self) -> dict[str, Any]:
        try:
            return dict(json.loads(read_text(self._folder / LEDGER))["files"])
        except (ValueError, KeyError, TypeError):
            return {}


@contextmanager
def table(path: Path | Callable[[], Path], columns: Sequence[str]) -> Iterator[AddRow]:
    """Give a function that adds a row to a TSV file, which appears at the end."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        writer = csv.DictWriter(
            spool, columns, extrasaction="ignore", delimiter="\t", lineterminator="\n"
        )
        writer.writeheader()
        yield lambda row: writer.writerow({k: _cell(v) for k, v in row.items()})
        spool.seek(0)
        target = path() if callable(path) else path
        with replacing(target) as draft, draft.open("w", encoding="utf-8") as stream:
            shutil.copyfileobj(spool, stream)


def _cell(value: Any) -> str:
    """Text stays on its line, and a spreadsheet does not take it for a formula."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = " ".join(value.split()).encode(errors="replace").decode()
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text


def _is_first_release(path: Path, command: str) -> bool:
    """It kept no ledger. Its table counts as unchanged if the results bear it out."""
    if file_checksum(path) is None or command not in FIRST_RELEASE_HEADERS:
        return False
    text = read_text(path)
    rows = list(csv.DictReader(io.StringIO(text), delimiter="\t"))
    if not (rows and text.startswith(FIRST_RELEASE_HEADERS[command])):
        return False
    for row in rows:
        if list(row)[-1] != "message":
            return False
        if row["status"] == "failed":
            continue
        scores = read_result(path.parent / row["id"]) or {}
        known = (
            (scores.get("map_fit") or {}) | (scores.get("comparison") or {}) | scores
        )
        length = len(scores.get("sequence", "").replace("&", ""))
        known |= {"id": row["id"], "length": length, "status": "ok"}
        if any(cell != _cell(known.get(column)) for column, cell in row.items()):
            return False
    return True
