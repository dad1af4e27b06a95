"""One job's files: `X.json`, which lists the others, and `X.cif`, `X.dbn` and so on.

One rule guards them all. We replace only what the same command wrote and nobody has
changed since, or the one file that the user named. Anything else stays, and our file
takes another name.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from e2efold.errors import InputError
from e2efold.formats.structures import STRUCTURE_SUFFIXES
from e2efold.formats.text import (
    STANDARD_INPUT,
    file_stem,
    file_suffix,
    is_file,
    read_text,
    write_texts,
)

FORMAT = "e2efold-result"
FORMAT_VERSION = 1
INDEX = ".json"
ASIDE = ".model"
SUFFIX = re.compile(r"(\.\w+)+")
BOOKKEEPING = (
    "format",
    "format_version",
    "command",
    "fingerprint",
    "files",
    "checksum",
)


@dataclass(frozen=True)
class Result:
    """What a job gives: its scores, and the text of each file by its suffix."""

    scores: dict[str, Any]
    """Ready for JSON. A list of sentences under `notes` is shown to the user."""
    files: dict[str, str] = field(default_factory=dict)
    command: str = "predict"


class Written(NamedTuple):
    """The files of a result, and a sentence on each that has an unusual name."""

    paths: list[Path]
    notes: tuple[str, ...] = ()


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


class Place:
    """The files that begin with `stem`, as one command finds them."""

    def __init__(
        self, stem: Path, command: str, inputs: Protected, index: str = INDEX
    ) -> None:
        self.stem, self._inputs = stem, inputs
        earlier = read_result(stem, index)
        if earlier is None or command_of(earlier) != command:
            earlier = {"files": {}}
        self.listed: list[str] = list(earlier["files"])
        """The suffixes of the files that the command's earlier result had."""
        self.own = unchanged(stem, earlier, index)
        """Those of them, and of the JSON, that are still as it wrote them."""

    def is_free(self, suffix: str) -> bool:
        """The rule: whether this file may be written unasked."""
        path = beside(self.stem, suffix)
        if suffix in self.own:
            return path not in self._inputs
        return not os.path.lexists(path)


def beside(stem: Path, suffix: str) -> Path:
    """A result's file. Dots in the stem are kept."""
    return stem.with_name(stem.name + suffix)


def write_model(
    path: Path, result: Callable[[str], Result], inputs: Protected | None = None
) -> Written:
    """Write the model that the user named. `result` is told its extension."""
    stem = path.expanduser().with_name(file_stem(path))
    made = result(path.name[len(stem.name) :])
    return write_result(stem, made, inputs=inputs, named=True)


def write_result(
    stem: Path,
    result: Result,
    fingerprint: str = "",
    inputs: Protected | None = None,
    *,
    named: bool = False,
) -> Written:
    """Write a result in place of the same command's earlier one.

    With `named`, the first of its files is the one that the user asked for. Any other
    whose name is not free steps aside: `X.dbn` becomes `X.model.dbn`. The JSON holds a
    checksum of every file, and the `fingerprint` that identifies the job.
    """
    inputs = inputs or Protected([])
    for index in names_for(INDEX):
        if (place := Place(stem, result.command, inputs, index)).is_free(index):
            break
    taken = {
        suffix: next(filter(place.is_free, names_for(suffix)))
        for suffix in result.files
    }
    if named:
        asked = next(iter(result.files))
        taken[asked] = asked
        inputs.check([beside(stem, asked)])
    files = {taken[suffix]: text for suffix, text in result.files.items()}
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "command": result.command,
        **result.scores,
        "fingerprint": fingerprint,
        "files": {suffix: checksum(text) for suffix, text in files.items()},
    }
    content["checksum"] = checksum(_index_text(content))
    files[index], taken[INDEX] = _index_text(content), index
    write_texts({beside(stem, suffix): text for suffix, text in files.items()})
    for suffix in filter(place.is_free, _stale(place.own, files)):
        beside(stem, suffix).unlink(missing_ok=True)
    notes = (
        kept_note(beside(stem, usual), beside(stem, suffix))
        for usual, suffix in taken.items()
        if usual != suffix
    )
    return Written([beside(stem, suffix) for suffix in files], tuple(notes))


def kept_note(kept: Path, instead: Path) -> str:
    """Tell why a file has an unusual name."""
    return (
        f"{kept} was edited, or is not this command's to replace, so it is kept; "
        f"see {instead}."
    )


def read_result(stem: Path, index: str = INDEX) -> dict[str, Any] | None:
    """The JSON of the result at `stem`, if there is one that this release knows."""
    try:
        content = json.loads(read_text(beside(stem, index)))
        plain = all(map(SUFFIX.fullmatch, content["files"].keys()))
        known = (
            content["format"] == FORMAT and content["format_version"] <= FORMAT_VERSION
        )
        return content if known and plain else None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def finished_scores(stem: Path, fingerprint: str) -> dict[str, Any] | None:
    """The scores at `stem`, if that very job made them and all its files are whole."""
    content = read_result(stem)
    if content is None or content.get("fingerprint") != fingerprint:
        return None
    if unchanged(stem, content, INDEX) != {INDEX, *content["files"]}:
        return None
    return {key: value for key, value in content.items() if key not in BOOKKEEPING}


def checksum(text: str) -> str:
    """The SHA-256 of a text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def file_checksum(path: Path) -> str | None:
    """The `checksum` of a file's text, or None if it cannot be read."""
    try:
        return checksum(read_text(path))
    except InputError:
        return None


def names_for(suffix: str) -> Iterable[str]:
    """`.dbn`, `.model.dbn`, `.model2.dbn` and so on."""
    yield from (suffix, ASIDE + suffix)
    yield from (f"{ASIDE}{number}{suffix}" for number in count(2))


def _index_text(content: dict[str, Any]) -> str:
    lines = (f" {json.dumps(k)}: {json.dumps(v)}" for k, v in content.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def command_of(content: dict[str, Any]) -> str:
    """The first release did not record it, but its scores tell."""
    if "command" in content:
        return content["command"]
    if "provenance" in content:
        return "predict"
    return "fit" if "map_fit" in content else "debfold"


def unchanged(stem: Path, content: dict[str, Any], index: str) -> set[str]:
    """The first release's JSON has no checksum, so only its layout shows an edit."""
    sums = dict(content["files"])
    rest = _index_text({k: v for k, v in content.items() if k != "checksum"})
    if "format" in content and content.get("checksum") in (None, checksum(rest)):
        sums[index] = checksum(_index_text(content))
    return {end for end, was in sums.items() if file_checksum(beside(stem, end)) == was}


def _stale(own: set[str], files: dict[str, str]) -> Iterable[str]:
    """An earlier result's samples, aligned errors and so on, which would now mislead.

    A model in another format stays.
    """
    kinds = {file_suffix("x" + suffix) for suffix in files}
    for suffix in own - files.keys():
        kind = file_suffix("x" + suffix)
        tagged = not suffix.lower().startswith(kind)
        if tagged and (kind in kinds or kind not in STRUCTURE_SUFFIXES):
            yield suffix
