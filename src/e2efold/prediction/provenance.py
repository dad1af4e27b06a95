"""What a prediction says about itself: how it was made, and what not to trust."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import e2efold
from e2efold.downloads import sha256_of
from e2efold.formats.pdb_entries import training_notes
from e2efold.formats.text import is_file
from e2efold.network.interface import Model
from e2efold.network.weights import weights_path
from e2efold.prediction.inputs import Inputs
from e2efold.prediction.option import FILE_KINDS, Kind, Option
from e2efold.prediction.options import NO_TEMPLATES, Options, options_of
from e2efold.prediction.result import Provenance, Sample
from e2efold.templates.choice import NamedStructure, installed_library

NO_LIGANDS = "Ions and ligands are not modelled."
IN_MEMORY = "given in memory"
MOST_NAMED = 10
"""A note lists this many pairs or residues, and counts the rest."""


def provenance(model: Model, inputs: Inputs, options: Options) -> Provenance:
    """Enough to make the prediction again."""
    declared, given = options_of("predict"), options.keywords("predict")
    if inputs.stated:
        given["pairs"] = inputs.sequence.split(inputs.stated.marks)
    evidence = {
        name: ",".join(_worded(one) for one in declared[name].each(value))
        for name, value in given.items()
        if value is not None and declared[name].default is None and name != "recycles"
    }
    given["device"] = model.device
    if not options.template_sources:  # what is installed may change
        library = installed_library() if "templates" in model.uses else None
        given["templates"] = library or NO_TEMPLATES
    repeatable = {name: _plain(declared[name], value) for name, value in given.items()}
    files = [weights_path(str(options.model))]
    files += [Path(file) for _, file in Options(**repeatable).possible_files()]
    return Provenance(
        version=e2efold.__version__,
        model=model.name,
        kind=model.kind,
        device=model.device,
        seed=int(options.seed),
        recycles=options.recycles,
        converge=options.converge,
        refinement="none" if options.raw else _refinement(options),
        evidence=evidence,
        options=repeatable,
        checksums={str(f): sha256_of(f) for f in files if is_file(f) and f.is_file()},
    )


def caveats(
    model: Model, inputs: Inputs, options: Options, samples: Sequence[Sample]
) -> tuple[str, ...]:
    """The limits of these samples, in whole sentences."""
    best, length, notes = samples[0], len(inputs.sequence), []
    if options.raw:
        notes.append("These are the network's raw coordinates: not valid chemistry.")
    if len(samples) < options.samples:
        notes.append(
            f"Only {len(samples)} of {options.samples} samples are distinct fits."
            if best.map_fit
            else f"Only {len(samples)} of {options.samples} samples are valid."
        )
    notes += model.length_notes(length)
    for rank, sample in enumerate(samples, start=1):
        notes += _unmet(inputs, sample, "The model" if rank == 1 else f"Sample {rank}")
    for result in (best.restraints, best.map_fit, best.comparison):
        notes += result.notes if result else ()
    if isinstance(options.native, str | Path) and model.name == "compact":
        notes += training_notes(options.native)
    return (*notes, NO_LIGANDS)


def _unmet(inputs: Inputs, sample: Sample, subject: str) -> list[str]:
    """Name what the user stated and the model does not hold."""
    names = ["{}:{}{}".format(*residue) for residue in inputs.residue_ids]
    notes = []
    if missing := [f"{names[i]}-{names[j]}" for i, j in sample.missing_pairs]:
        notes.append(f"{subject} lacks these given pairs: {_listed(missing)}.")
    if paired := [names[i] for i in sample.wrongly_paired]:
        notes.append(
            f"{subject} pairs these bases, though marked x: {_listed(paired)}."
        )
    return notes


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _plain(option: Option, value: Any) -> Any:
    """As JSON that `predict` takes back, with paths that hold in any folder."""
    if option.several and isinstance(value, list | tuple):
        return [_plain(option, one) for one in value]
    if value is None or option.is_word(value):
        return value
    if option.kind not in FILE_KINDS:
        return np.asarray(value).tolist()
    if isinstance(value, str | Path):
        return str(Path(value).expanduser().absolute() if is_file(value) else value)
    if option.kind is Kind.FILE:  # one number a residue
        numbers = np.asarray(getattr(value, "values", value), dtype=float).tolist()
        return [None if np.isnan(number) else number for number in numbers]
    return _worded(value)


def _worded(value: Any) -> str:
    if isinstance(value, str | Path):
        return str(value)
    if isinstance(value, int | float):
        return f"{value:g}"
    if isinstance(value, tuple) and all(map(np.isscalar, value)):
        return ",".join(map(_worded, value))
    return value.name if isinstance(value, NamedStructure) else IN_MEMORY


def _refinement(options: Options) -> str:
    return "amber" if options.minimize else "restraints"
