"""Read and check all that a prediction is given, before any heavy work."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.alignments import read_alignment
from e2efold.formats.pairs import read_pairs
from e2efold.formats.sequences import Record, check_length
from e2efold.formats.shape import read_shape
from e2efold.formats.structures import as_structure
from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import MAX_LENGTH_3D, UNKNOWN, RnaSequence
from e2efold.molecule.structure import ResidueId, Structure, default_residue_ids
from e2efold.network.interface import Model
from e2efold.prediction.in_map import PreparedMap, prepare_map
from e2efold.prediction.options import Options


@dataclass(frozen=True, eq=False)
class Inputs:
    """A record and the contents of the files that its options name."""

    sequence: RnaSequence
    residue_ids: tuple[ResidueId, ...]
    pairs: BasePairs | None
    shape: np.ndarray | None
    alignment: tuple[str, ...]
    native: Structure | None
    map: "PreparedMap | None"
    notes: tuple[str, ...]


def read_inputs(record: Record, options: Options) -> Inputs:
    """Fail now, with one sentence, on whatever is missing or does not fit."""
    sequence, notes = record.sequence, record.notes
    check_length(len(sequence), MAX_LENGTH_3D)
    if (position := sequence.letters.find(UNKNOWN)) >= 0:
        raise InputError(f"The base at position {position + 1} is unknown.")
    if options.pairs is not None and record.pairs is not None:
        notes += ("The pairs option replaces the record's own dot-bracket line.",)
    residue_ids = record.residue_ids or default_residue_ids(sequence)
    return Inputs(
        sequence,
        residue_ids,
        record.pairs if options.pairs is None else _pairs(options.pairs, sequence),
        read_reactivities(options.shape, sequence),
        () if options.msa is None else read_alignment(options.msa, sequence),
        _native(options, sequence, residue_ids),
        None if options.map is None else prepare_map(options),
        notes,
    )


def refuse_unusable(model: Model, inputs: Inputs, options: Options) -> None:
    """Refuse, rather than ignore, whatever would have no effect."""
    named_templates = options.templates is not None and not options.declines_templates
    for asked, ability, words in (
        (inputs.pairs is not None, "pairs", "use base pairs"),
        (inputs.shape is not None, "pairs", "use SHAPE data"),
        (named_templates, "templates", "use templates"),
        (len(inputs.sequence.chains) > 1, "chains", "fold several chains"),
        (options.converge, "convergence", "stop on convergence"),
    ):
        if asked and ability not in model.uses:
            raise InputError(f"The model {model.name} cannot {words}.")
    if inputs.pairs is not None and inputs.shape is not None:
        raise InputError("SHAPE data only helps to predict pairs, which are given.")
    if inputs.pairs is not None and inputs.alignment and "alignment" not in model.uses:
        raise InputError(
            f"The model {model.name} uses an alignment only to predict pairs, "
            "which are given."
        )


def read_reactivities(
    shape: str | Path | np.ndarray | None, sequence: RnaSequence
) -> np.ndarray | None:
    """SHAPE data (L,) from a file or from the caller's own values."""
    if shape is None:
        return None
    if isinstance(shape, str | Path):
        return read_shape(shape, sequence)
    _check_fit("SHAPE data", len(shape), sequence)
    return np.asarray(shape, dtype=float)


def _pairs(pairs: str | Path | BasePairs, sequence: RnaSequence) -> BasePairs:
    if isinstance(pairs, BasePairs):
        _check_fit("pairs", pairs.length, sequence)
        return pairs
    return read_pairs(pairs, sequence)


def _check_fit(what: str, length: int, sequence: RnaSequence) -> None:
    if length != len(sequence):
        raise InputError(
            f"The {what} are for {length} nt, but the sequence has {len(sequence)}."
        )


def _native(
    options: Options, sequence: RnaSequence, residue_ids: tuple[ResidueId, ...]
) -> Structure | None:
    if options.native is None:
        return None
    from e2efold.scoring.matching import match_residues

    native = as_structure(options.native, options.native_chain)
    blank = Structure.from_coordinates(sequence, np.zeros((len(sequence), SLOTS, 3)))
    match_residues(replace(blank, residue_ids=residue_ids), native)  # is it this RNA?
    return native
