"""Read and check all that a prediction is given, before any heavy work."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.alignments import read_alignment
from e2efold.formats.probing import Reagent, read_reactivities
from e2efold.formats.sequences import Record, check_length
from e2efold.formats.structures import as_structure
from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.restraints import Ranges
from e2efold.molecule.sequence import MAX_LENGTH_3D, UNKNOWN, RnaSequence
from e2efold.molecule.structure import ResidueId, Structure, default_residue_ids
from e2efold.network.interface import Model
from e2efold.prediction.context import read_context
from e2efold.prediction.copies import (
    check_copies,
    copied_ids,
    copied_pairs,
    copied_ranges,
)
from e2efold.prediction.in_map import PreparedMap, prepare_map
from e2efold.prediction.options import OPTIONS, Options
from e2efold.prediction.ranges import read_ranges
from e2efold.prediction.stated_pairs import StatedPairs

REAGENTS: dict[str, Reagent] = {"shape": "SHAPE", "dms": "DMS"}


@dataclass(frozen=True, eq=False)
class Inputs:
    """A record and the contents of the files that its options name."""

    sequence: RnaSequence
    residue_ids: tuple[ResidueId, ...]
    stated: StatedPairs | None
    probing: dict[str, Any]
    """The reactivities that were given, under `shape` and `dms`."""
    alignment: tuple[str, ...]
    native: Structure | None
    map: "PreparedMap | None"
    notes: tuple[str, ...]
    ranges: Ranges | None = None

    @property
    def pairs(self) -> BasePairs | None:
        """The given pairs, if there is any: dots alone state nothing."""
        return self.stated.pairs if self.stated and self.stated.pairs.pairs else None

    @property
    def unpaired(self) -> tuple[int, ...]:
        return self.stated.unpaired if self.stated else ()

    def copied(self, copies: int) -> "Inputs":
        """With what a model of that many copies is named and judged by."""
        ids = copied_ids(self.residue_ids, copies)
        return replace(
            self,
            sequence=RnaSequence(self.sequence.chains * copies),
            residue_ids=ids,
            ranges=self.ranges and copied_ranges(self.ranges, ids, copies),
            stated=self.stated and copied_pairs(self.stated, copies),
        )


def read_inputs(record: Record, options: Options) -> Inputs:
    """Fail now, with one sentence, on whatever is missing or does not fit."""
    sequence = record.sequence
    check_length(len(sequence), MAX_LENGTH_3D)
    if (position := sequence.letters.find(UNKNOWN)) >= 0:
        raise InputError(f"The base at position {position + 1} is unknown.")
    check_copies(len(sequence), options.copies)
    context, context_notes = read_context(options, record)
    stated = StatedPairs.read(options.pairs, record)
    residue_ids = record.residue_ids or default_residue_ids(sequence)
    return Inputs(
        sequence,
        residue_ids,
        stated,
        {
            name: read_reactivities(source, sequence, reagent)
            for name, reagent in REAGENTS.items()
            if (source := getattr(options, name)) is not None
        },
        () if options.msa is None else read_alignment(options.msa, sequence),
        _native(options, sequence, residue_ids),
        None if options.map is None else prepare_map(options, context),
        record.notes + (stated.notes if stated else ()) + context_notes,
        read_ranges(options.restraints, sequence, residue_ids),
    )


def refuse_unusable(model: Model, inputs: Inputs, options: Options) -> None:
    """Refuse, rather than ignore, whatever would have no effect."""
    named_templates = options.template_sources and not options.declines_templates
    for_debfold = [f"{REAGENTS[name]} data" for name in inputs.probing]
    if options.method != OPTIONS["method"].default:
        for_debfold.append(f"the method {options.method}")
    for asked, ability, words in (
        (inputs.pairs or inputs.unpaired, "pairs", "use base pairs"),
        (for_debfold, "pairs", f"use {' or '.join(for_debfold)}"),
        (inputs.ranges, "pairs", "obey restraints"),
        (named_templates, "templates", "use templates"),
        (
            len(inputs.sequence.chains) * options.copies > 1,
            "chains",
            "fold several chains",
        ),
        (options.converge, "convergence", "stop on convergence"),
    ):
        if asked and ability not in model.uses:
            raise InputError(f"The model {model.name} cannot {words}.")
    if inputs.alignment and "alignment" not in model.uses:
        for_debfold.append("an alignment")
    if inputs.pairs and for_debfold:
        raise InputError(
            f"With {model.name}, {for_debfold[0]} only helps to predict pairs, "
            "which are given."
        )
    if inputs.unpaired and options.raw:
        raise InputError("Only refinement keeps a base marked x unpaired; drop `raw`.")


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
