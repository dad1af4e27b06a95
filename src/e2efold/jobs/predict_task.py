"""Predictions as jobs of a batch."""

from collections.abc import Callable
from dataclasses import asdict, replace
from importlib.resources import files
from pathlib import Path

from e2efold.errors import InputError
from e2efold.formats.results import Result
from e2efold.formats.sequences import Record
from e2efold.formats.text import is_file
from e2efold.network.weights import weights_path
from e2efold.prediction.options import Options

MODEL_SUFFIXES = (".cif", ".dbn", ".pae.json")
FILE_OPTIONS = ("shape", "msa", "native", "map")
FILE_OR_TEXT_OPTIONS = ("model", "templates", "pairs")
KEYWORDS = ("compact", "rhofold", "none")


def predict_task(
    options: Options,
    suffix: str,
    record: Record,
    progress: Callable[[str], None] = lambda _stage: None,
) -> Result:
    """Fold a record, and give the text of its files."""
    from e2efold.prediction.pipeline import predict

    return predict(record, options, progress).result(suffix)


def portable(options: Options) -> Options:
    """With absolute paths, which every worker understands, to files that exist."""
    weights_path(str(options.model))
    paths = {}
    for name in (*FILE_OPTIONS, *FILE_OR_TEXT_OPTIONS):
        value = getattr(options, name)
        if value is None or value in KEYWORDS:
            continue
        if is_file(value):
            paths[name] = Path(value).expanduser().absolute()
        elif name in FILE_OPTIONS:
            raise InputError(f"Cannot read {value}: no such file.")
    return replace(options, **paths)  # type: ignore[arg-type]


def settings(options: Options) -> dict[str, object]:
    """What a prediction depends on besides its record: options, weights, library."""
    found = asdict(options) | packaged_weights()
    found["weights"] = weights_path(str(options.model))
    if options.templates is None:
        from e2efold.templates.choice import installed_library

        found["library"] = installed_library()
    return found


def packaged_weights() -> dict[str, object]:
    """The weight files in the package, by name."""
    folder = Path(str(files("e2efold.weights")))
    return {path.name: path for path in sorted(folder.glob("*.safetensors"))}
