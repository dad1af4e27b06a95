"""Which file an object came from.

PyMOL drops a chain's unmodelled nucleotides and the file's name alike, so the full
sequence can only be had by noting what `load` is given.
"""

from functools import wraps
from pathlib import Path
from typing import Any

from pymol import cmd

SUFFIXES = (".cif", ".pdb", ".cif.gz", ".pdb.gz")
_files: dict[str, Path] = {}


def remember_loaded_files() -> None:
    """Wrap `load`, which `fetch` and the File menu use too."""
    load = cmd.load

    @wraps(load)
    def noting_load(filename: Any, object: str = "", *more: Any, **options: Any) -> Any:
        result = load(filename, object, *more, **options)
        file = Path(cmd.exp_path(str(filename).strip("\"'"))).absolute()
        stem = file.name.removesuffix(".gz").rpartition(".")[0]
        _files[str(object).strip() or stem] = file
        return result

    cmd.load = cmd.keyword["load"][0] = noting_load


def file_of(name: str, pymol: Any) -> Path | None:
    """The file noted for an object, else one of its name where `fetch` saves."""
    folder = Path(pymol.exp_path(pymol.get("fetch_path")))
    guesses = (folder / f"{n}{s}" for n in (name, name.lower()) for s in SUFFIXES)
    noted = (
        file for given, file in _files.items() if pymol.get_legal_name(given) == name
    )
    return next(noted, None) or next(filter(Path.is_file, guesses), None)
