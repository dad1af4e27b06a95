"""Secondary-structure predictions as jobs of a batch."""

from pathlib import Path
from typing import Any

from e2efold.api import debfold
from e2efold.errors import InputError
from e2efold.formats.results import Result
from e2efold.formats.sequences import Record
from e2efold.formats.text import is_file


def debfold_task(
    keywords: dict[str, Any], suffixes: tuple[str, ...], record: Record
) -> Result:
    """Fold a record, and give the text of the files with these suffixes."""
    structure = debfold(record, **keywords)
    files = {suffix: structure.text(suffix) for suffix in suffixes}
    return Result(structure.to_json(), files)


def with_absolute_paths(keywords: dict[str, Any]) -> dict[str, Any]:
    """Make files findable by every worker, and fail at once if one is missing."""
    found = dict(keywords)
    for name, value in keywords.items():
        if name != "method" and value is not None and is_file(value):
            found[name] = Path(value).expanduser().absolute()
        elif isinstance(value, Path):
            raise InputError(f"Cannot read {value}: no such file.")
    return found
