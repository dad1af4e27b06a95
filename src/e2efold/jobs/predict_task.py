"""Predictions as jobs of a batch."""

from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from e2efold.errors import InputError
from e2efold.formats.results import Result
from e2efold.formats.sequences import Record
from e2efold.formats.text import is_file
from e2efold.network.weights import weights_path
from e2efold.prediction.option import Kind
from e2efold.prediction.options import OPTIONS, Options

MODEL_SUFFIXES = (".cif", ".dbn", ".pae.json")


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
    for name, file in list(options.possible_files()):
        declared, given = OPTIONS[name], getattr(options, name)
        if is_file(file):
            path = Path(file).expanduser().absolute()
            values = [path if one is file else one for one in declared.each(given)]
            found: Any = values if declared.several else path
            options = replace(options, **{name: found})
        elif declared.kind is not Kind.TEXT_OR_FILE and not Path(file).is_dir():
            raise InputError(f"Cannot read {file}: no such file.")
    return options


def settings(options: Options) -> dict[str, object]:
    """What a prediction depends on besides its record: options, weights, library."""
    found = options.keywords("predict") | packaged_weights()
    found |= {f"file {k}": f for k, (_, f) in enumerate(options.possible_files())}
    found["templates"] = len(options.template_sources), options.declines_templates
    found["weights"] = weights_path(str(options.model))
    if not options.template_sources:
        from e2efold.templates.choice import installed_library

        found["library"] = installed_library()
    return found


def packaged_weights() -> dict[str, object]:
    """The weight files in the package, by name."""
    folder = Path(str(files("e2efold.weights")))
    return {path.name: path for path in sorted(folder.glob("*.safetensors"))}
