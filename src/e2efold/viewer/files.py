"""Writing from a viewer, where no file is ever replaced unasked."""

import atexit
import shutil
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

from e2efold.formats.results import Result, beside, write_result
from e2efold.formats.text import write_text
from e2efold.jobs.result_folder import safe_name


def save_result(folder: Path, name: str, result: Result) -> Path:
    """Write a model and its side files, replacing nothing, and return the model's."""
    stem = _free_stem(folder.expanduser().absolute(), safe_name(name))
    write_result(stem, result)
    return beside(stem, next(iter(result.files)))


def scratch_file(suffix: str, text: str) -> Path:
    """A new file that lasts until the viewer ends."""
    file = beside(_free_stem(_scratch_folder(), "e2efold"), suffix)
    write_text(file, text)
    return file


@cache
def _scratch_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="e2efold-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _free_stem(folder: Path, name: str) -> Path:
    """`name`, `name_2`, ...: the first with which no file of the folder starts."""
    taken = [file.name.lower() for file in folder.glob("*")]
    stems = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return folder / next(
        stem
        for stem in stems
        if not any(t.startswith(f"{stem.lower()}.") for t in taken)
    )
