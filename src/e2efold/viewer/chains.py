"""Open chains as the engine's input: a record to fold, a native, a template.

They go through the same reader as files do, so that both give the same result.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import gemmi
import numpy as np

from e2efold.errors import InputError
from e2efold.formats.sequences import BadRecord, Record, strands_record
from e2efold.formats.strands import Strands, read_strands
from e2efold.formats.structures import (
    StructureFile,
    parse_structure,
    parse_structure_file,
)
from e2efold.formats.text import file_stem, read_text
from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.sequence import BASES, UNKNOWN, RnaSequence
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.scoring.compare import SAME_RNA_IDENTITY
from e2efold.scoring.matching import chains_of, match_residues
from e2efold.viewer.card import is_prediction
from e2efold.viewer.host import Atom, OpenStructure, label_of


@dataclass(frozen=True)
class Chains:
    """RNA of one open structure: all of it, or some residues."""

    structure: OpenStructure
    residues: frozenset[ResidueId] | None = None

    @property
    def names(self) -> list[str]:
        """Of the chains."""
        names = self.structure.nucleic_chains()
        if self.residues is None:
            return names
        chosen = {residue.chain for residue in self.residues}
        return [name for name in names if name in chosen]

    @property
    def label(self) -> str:
        """For reports: `#1/A (1EHZ)`."""
        spec = self.structure.spec(() if self.residues is None else self.names)
        return label_of(spec, self.structure.name)

    def only(self, residues: Iterable[ResidueId]) -> Self:
        """Other residues of the same structure."""
        return replace(self, residues=frozenset(residues))

    def read(self) -> Structure:
        """The residues where the scene shows them now."""
        return self.read_file().structure

    def read_file(self) -> StructureFile:
        """As `read`, with the names of the modified residues."""
        file = parse_structure_file(self._text(), source=self.label)
        part = file.structure.select(self._chosen(file.structure))
        kept = file.modified.keys() & part.residue_ids
        return StructureFile(
            part, {residue: file.modified[residue] for residue in kept}
        )

    def record(self, limit: int) -> Record:
        """The job of folding them, with the residues that have no atoms."""
        text = self._text()
        selection = None if self.residues is None else self._ranges(text)
        distinct: dict[RnaSequence, Strands] = {}
        for shown in read_strands(text, selection, self.label):
            whole = self._completed(shown, selection)
            distinct.setdefault(whole.structure.sequence, whole)
        strands, *others = distinct.values()
        if others:
            chains = " and ".join(group.chains for group in distinct.values())
            raise InputError(
                f"{self.label} holds separate RNAs ({chains}); choose one."
            )
        name = f"{file_stem(self.structure.name)}_{strands.chains}"
        record = strands_record(name, strands, limit)
        if isinstance(record, BadRecord):
            raise InputError(record.problem)
        return record

    def _chosen(self, whole: Structure) -> np.ndarray:
        chosen = [
            self.residues is None or r in self.residues for r in whole.residue_ids
        ]
        if not any(chosen):
            raise InputError(f"No RNA residue of {self.label} is chosen.")
        return np.array(chosen)

    def _ranges(self, text: str) -> str:
        """The residues as the shell's `--chain` would name them."""
        whole = parse_structure(text, source=self.label)
        marked = zip(whole.residue_ids, self._chosen(whole), strict=True)
        parts = []
        for name, members in groupby(marked, lambda member: member[0].chain):
            runs = [(k, list(run)) for k, run in groupby(members, lambda m: m[1])]
            chosen = [[residue for residue, _ in run] for kept, run in runs if kept]
            if len(chosen) > 1:
                raise InputError(f"The choice skips residues of chain {name}.")
            for run in chosen:
                span = f":{run[0].number}-{run[-1].number}" if len(runs) > 1 else ""
                parts.append(name + span)
        return ",".join(parts)

    def _completed(self, shown: Strands, selection: str | None) -> Strands:
        """Viewers forget some of a sequence. Its file has it, if they still agree."""
        names = list(dict.fromkeys(r.chain for r in shown.structure.residue_ids))
        known = all(map(self.structure.full_sequence, names))
        if known and UNKNOWN not in shown.structure.sequence.letters:
            return shown
        if file := self.structure.file:
            with suppress(InputError):
                chosen = selection or ",".join(names)
                (filed,) = read_strands(read_text(file), chosen, str(file))
                if _modelled(shown.structure) <= _modelled(filed.structure):
                    return filed
        return shown

    def _text(self) -> str:
        if not (names := self.names):
            raise InputError(f"{self.label} holds no RNA chain.")
        written, model = gemmi.Structure(), gemmi.Model(1)
        for name in names:
            chain = _gemmi_chain(name, self.structure.atoms(name))
            written.entities.append(_entity(chain, self.structure.full_sequence(name)))
            model.add_chain(chain)
        written.add_model(model)
        return written.make_mmcif_document().as_string()


def one_structure(
    structures: Sequence[OpenStructure], one_group: bool, selection: str
) -> OpenStructure:
    """A group means its first model, and a bare chain name the native's."""
    experimental = [s for s in structures if not is_prediction(s)]
    first, *others = experimental or structures
    if others and not one_group:
        specs = ", ".join(structure.spec() for structure in (first, *others[:3]))
        raise InputError(f"{selection} is in several structures ({specs}); name one.")
    return first


def closest_native(record: Record, open_ones: Sequence[OpenStructure]) -> Chains | None:
    """The open chains most like a record, if at least 80% identical to it."""
    length = len(record.sequence)
    query = Structure.from_coordinates(record.sequence, np.zeros((length, SLOTS, 3)))
    best, most = None, 0
    for candidate in map(Chains, open_ones):
        try:
            native = candidate.read()
            match = match_residues(query, native)
        except InputError:  # not RNA, or not this one
            continue
        same = record.sequence.codes[match.model] == native.sequence.codes[match.native]
        members = np.flatnonzero(chains_of(native, match.native))
        enough = max(SAME_RNA_IDENTITY * min(length, len(members)), length / 2)
        if same.sum() >= enough and same.sum() > most:
            best, most = candidate.only(native.select(members).residue_ids), same.sum()
    return best


def _modelled(structure: Structure) -> set[tuple[ResidueId, str]]:
    seen = structure.select(np.flatnonzero(structure.atom_mask.any(axis=1)))
    return set(zip(seen.residue_ids, seen.sequence.letters, strict=True))


def _gemmi_chain(name: str, atoms: Iterable[Atom]) -> gemmi.Chain:
    chain, written = gemmi.Chain(name), gemmi.Atom()
    for (id_, residue_name), members in groupby(atoms, lambda atom: atom[:2]):
        residue = gemmi.Residue()
        residue.name, residue.subchain = residue_name, name
        residue.seqid = gemmi.SeqId(id_.number, id_.insertion or " ")
        residue.entity_type = gemmi.EntityType.Polymer
        for atom in members:
            written.name, written.element = atom.name, gemmi.Element(atom.element)
            written.pos, written.b_iso = gemmi.Position(*atom.position), atom.b_factor
            residue.add_atom(written)
        chain.add_residue(residue)
    return chain


def _entity(chain: gemmi.Chain, full: list[ResidueId | str] | None) -> gemmi.Entity:
    """The chain's entity. Each residue learns its place in the full sequence."""
    entity = gemmi.Entity(chain.name)
    entity.entity_type = gemmi.EntityType.Polymer
    entity.polymer_type = gemmi.PolymerType.Rna
    entity.subchains = [chain.name]
    modelled = {
        ResidueId(chain.name, r.seqid.num or 0, r.seqid.icode.strip()): r for r in chain
    }
    names = []
    for position, item in enumerate(full or (), start=1):
        if isinstance(item, str):
            names.append(item if item in BASES else UNKNOWN)
        else:
            modelled[item].label_seq = position
            names.append(modelled[item].name)
    entity.full_sequence = names
    return entity
