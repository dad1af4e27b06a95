"""One job's files: `X.json`, which lists the others, and `X.cif`, `X.dbn` and so on."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from e2efold.errors import InputError
from e2efold.formats.structures import STRUCTURE_SUFFIXES
from e2efold.formats.text import (
    STANDARD_INPUT,
    file_suffix,
    is_file,
    read_text,
    write_text,
)

FORMAT = "e2efold-result"
FORMAT_VERSION = 1
ASIDE = ".model"
SUFFIX = re.compile(r"(\.\w+)+")


@dataclass(frozen=True)
class Result:
    """What a job gives: its scores, and the text of each file by its suffix."""

    scores: dict[str, Any]
    """Ready for JSON. A list of sentences under `notes` is shown to the user."""
    files: dict[str, str] = field(default_factory=dict)


class Protected:
    """The files that a command reads, which it must not write, under any name."""

    def __init__(self, inputs: Iterable[object]) -> None:
        paths = [item for item in inputs if isinstance(item, str | Path)]
        self._inputs = [Path(p).expanduser().stat() for p in paths if is_file(p)]
        if STANDARD_INPUT in paths:
            self._inputs.append(os.fstat(0))

    def __contains__(self, path: Path) -> bool:
        return is_file(path) and any(
            os.path.samestat(path.expanduser().stat(), stat) for stat in self._inputs
        )

    def check(self, outputs: Iterable[Path]) -> None:
        """Refuse to go on if any output would replace an input."""
        for path in outputs:
            if path in self:
                raise InputError(f"Writing {path} would replace an input; rename one.")


def beside(stem: Path, suffix: str) -> Path:
    """A result's file. Dots in the stem are kept."""
    return stem.with_name(stem.name + suffix)


def write_result(
    stem: Path, result: Result, fingerprint: str = "", inputs: Protected | None = None
) -> list[Path]:
    """Replace whatever result is at `stem`, and list the files written.

    The first of a result's files is the one that was asked for. A side file never
    replaces an input or a stranger's file: `X.dbn` then becomes `X.model.dbn`.
    The JSON is written first and holds a checksum of every other file, so a result
    that was cut short is known for what it is. `fingerprint` identifies the job.
    """
    inputs = inputs or Protected([])
    taken = beside(stem, ".json").exists() and read_result(stem) is None
    index = ASIDE + ".json" if taken or beside(stem, ".json") in inputs else ".json"
    earlier = read_result(stem, index) or {"files": {}}
    files: dict[str, str] = {}
    for suffix, text in result.files.items():
        path = beside(stem, suffix)
        taken = path in inputs or (path.exists() and suffix not in earlier["files"])
        files[ASIDE + suffix if taken and files else suffix] = text
    paths = [beside(stem, suffix) for suffix in (*files, index)]
    inputs.check(paths)

    for suffix in _stale(stem, earlier, files):
        if beside(stem, suffix) not in inputs:
            beside(stem, suffix).unlink(missing_ok=True)
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **result.scores,
        "fingerprint": fingerprint,
        "files": {suffix: _checksum(text) for suffix, text in files.items()},
    }
    lines = (f" {json.dumps(k)}: {json.dumps(v)}" for k, v in content.items())
    write_text(beside(stem, index), "{\n" + ",\n".join(lines) + "\n}\n")
    for suffix, text in files.items():
        write_text(beside(stem, suffix), text)
    return paths


def read_result(stem: Path, index: str = ".json") -> dict[str, Any] | None:
    """The JSON of the result at `stem`, if there is one."""
    try:
        content = json.loads(read_text(beside(stem, index)))
        plain = all(map(SUFFIX.fullmatch, content["files"]))
        return content if content["format"] == FORMAT and plain else None
    except (ValueError, KeyError, TypeError):
        return None


def finished_scores(stem: Path, fingerprint: str) -> dict[str, Any] | None:
    """The scores at `stem`, if that very job made them and all its files are whole."""
    content = read_result(stem)
    if content is None or content.get("fingerprint") != fingerprint:
        return None
    if len(_unchanged(stem, content)) < len(content["files"]):
        return None
    own = ("format", "format_version", "fingerprint", "files")
    return {key: value for key, value in content.items() if key not in own}


def _stale(stem: Path, earlier: dict[str, Any], files: dict[str, str]) -> Iterator[str]:
    """An earlier result's samples, aligned errors and so on, which would now mislead.

    What the user has edited stays, and so does a result in another format.
    """
    kinds = {file_suffix("x" + suffix) for suffix in files}
    for suffix in _unchanged(stem, earlier) - files.keys():
        kind = file_suffix("x" + suffix)
        tagged = not suffix.lower().startswith(kind)
        if tagged and (kind in kinds or kind not in STRUCTURE_SUFFIXES):
            yield suffix


def _unchanged(stem: Path, content: dict[str, Any]) -> set[str]:
    def is_whole(suffix: str) -> bool:
        try:
            text = read_text(beside(stem, suffix))
        except InputError:
            return False
        return _checksum(text) == content["files"][suffix]

    return set(filter(is_whole, content["files"]))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
