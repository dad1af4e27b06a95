"""One job's files: `X.json`, which lists the others, and `X.cif`, `X.dbn` and so on."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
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


def write_result(stem: Path, result: Result, fingerprint: str = "") -> list[Path]:
    """Replace whatever result is at `stem`, and list the files written.

    The JSON comes first and holds a checksum of every other file, so a result that
    was cut short is known for what it is. `fingerprint` identifies the job.
    """
    _remove_stale(stem, result)
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **result.scores,
        "fingerprint": fingerprint,
        "files": {suffix: _checksum(text) for suffix, text in result.files.items()},
    }
    lines = (f" {json.dumps(k)}: {json.dumps(v)}" for k, v in content.items())
    write_text(beside(stem, ".json"), "{\n" + ",\n".join(lines) + "\n}\n")
    for suffix, text in result.files.items():
        write_text(beside(stem, suffix), text)
    return [beside(stem, suffix) for suffix in (*result.files, ".json")]


def read_result(stem: Path) -> dict[str, Any] | None:
    """The JSON of the result at `stem`, if there is one."""
    try:
        content = json.loads(read_text(beside(stem, ".json")))
        ours = content["format"] == FORMAT
        return (
            content if ours and all(map(SUFFIX.fullmatch, content["files"])) else None
        )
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


def _remove_stale(stem: Path, result: Result) -> None:
    """Delete an earlier result's side files and samples, which would now mislead.

    Files that the user has edited stay, and so do models in another format.
    """
    if earlier := read_result(stem):
        kinds = {file_suffix("x" + suffix) for suffix in result.files}
        for suffix in _unchanged(stem, earlier) - result.files.keys():
            kind = file_suffix("x" + suffix)
            if kind in kinds or kind not in STRUCTURE_SUFFIXES:
                beside(stem, suffix).unlink(missing_ok=True)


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
