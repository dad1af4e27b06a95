"""Finding the result that a model's file belongs to."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from e2efold.formats import results
from e2efold.formats.results import Result, beside
from e2efold.formats.text import file_stem, read_text

SAMPLE = re.compile(r"(.*?)((?:\.model\d*)?(?:\.sample(\d+))?)", re.DOTALL)
MOST_INDICES = 10
"""How far to look among `X.json`, `X.model.json`, `X.model2.json` and so on."""


class SavedSample(NamedTuple):
    """One model of a result."""

    result: Result
    """With all the scores, and this sample's files as if it were the best."""
    rank: int
    """From 1."""


def find_saved(model: Path) -> SavedSample | None:
    """None if the model or its JSON was edited. Edited side files are left out."""
    own = file_stem(model)
    match = SAMPLE.fullmatch(own)
    assert match
    for name, rank in dict.fromkeys([(own, 1), (match[1], int(match[3] or 1))]):
        stem, suffix = model.with_name(name or own), model.name[len(name) :]
        for index in islice(results.names_for(results.INDEX), MOST_INDICES):
            content = results.read_result(stem, index)
            if content is None or suffix not in content["files"]:
                continue
            whole = results.unchanged(stem, content, index)
            if {suffix, index} <= whole:
                files = {model.name[len(own) :]: read_text(model)}
                files |= _side_files(stem, sorted(whole - {index}), rank)
                scores = {
                    k: content[k] for k in content if k not in results.BOOKKEEPING
                }
                command = results.command_of(content)
                return SavedSample(Result(scores, files, command), rank)
    return None


def _side_files(stem: Path, suffixes: list[str], rank: int) -> dict[str, str]:
    files = {}
    for suffix in suffixes:
        parts = re.fullmatch(r"(?:\.model\d*)?(?:\.sample(\d+))?(.*)", suffix)
        assert parts
        if int(parts[1] or 1) == rank:
            files[parts[2]] = read_text(beside(stem, suffix))
    return files
