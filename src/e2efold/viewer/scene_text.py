"""Atoms of the scene as mmCIF, for the reader that files go through."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import gemmi
import numpy as np

from e2efold.errors import InputError
from e2efold.formats.structures import parse_atoms
from e2efold.formats.text import read_text
from e2efold.molecule.sequence import BASES, UNKNOWN
from e2efold.molecule.structure import ResidueId
from e2efold.viewer.host import Atom, OpenStructure

Residues = Iterable[tuple[ResidueId, list[Atom]]]
FullSequence = list[ResidueId | str]


def scene_text(chains: Iterable[tuple[str, Residues, FullSequence | None]]) -> str:
    """Write RNA chains, each given by its name, its residues and any full sequence."""
    written, model = gemmi.Structure(), gemmi.Model(1)
    for name, residues, full in chains:
        chain = gemmi.Chain(name)
        for id_, atoms in residues:
            residue = _gemmi_residue(id_, atoms, True)
            residue.subchain = name
            chain.add_residue(residue)
        entity = gemmi.Entity(name)
        entity.entity_type = gemmi.EntityType.Polymer
        entity.polymer_type = gemmi.PolymerType.Rna
        entity.subchains = [name]
        entity.full_sequence = _placed_in(full or [], name, chain)
        written.entities.append(entity)
        model.add_chain(chain)
    written.add_model(model)
    return written.make_mmcif_document().as_string()


def whole_text(structure: OpenStructure, motion: np.ndarray) -> str:
    """Every atom, moved (4, 4). Its file gives the cell, and sequences that agree."""
    by_chain: dict[str, list[gemmi.Residue]] = defaultdict(list)
    for is_polymer, atoms in sorted(structure.all_residues(), key=lambda r: not r[0]):
        id_ = atoms[0].residue
        by_chain[id_.chain].append(_gemmi_residue(id_, atoms, is_polymer))
    written, model = gemmi.Structure(), gemmi.Model(1)
    for name, residues in by_chain.items():
        model.add_chain(gemmi.Chain(name)).append_residues(residues)
    turn, shift = gemmi.Mat33(motion[:3, :3].tolist()), gemmi.Vec3(*motion[:3, 3])
    model.transform_pos_and_adp(gemmi.Transform(turn, shift))
    written.add_model(model)
    written.assign_subchains()
    written.ensure_entities()

    filed, nucleic = _filed(structure), structure.nucleic_chains()
    if filed is not None:
        written.cell, written.spacegroup_hm = filed.cell, filed.spacegroup_hm
    for chain in written[0]:
        if polymer := chain.get_polymer():
            names = [] if filed is None else _filed_sequence(filed, chain.name, polymer)
            if not names and chain.name in nucleic:
                full = structure.full_sequence(chain.name)
                names = _placed_in(full or [], chain.name, polymer)
            written.get_entity_of(polymer).full_sequence = names
    return written.make_mmcif_document().as_string()


def _gemmi_residue(id_: ResidueId, atoms: list[Atom], polymer: bool) -> gemmi.Residue:
    residue, written, kinds = gemmi.Residue(), gemmi.Atom(), gemmi.EntityType
    residue.name = atoms[0].residue_name
    residue.seqid = gemmi.SeqId(id_.number, id_.insertion or " ")
    other = kinds.Water if residue.is_water() else kinds.NonPolymer
    residue.entity_type = kinds.Polymer if polymer else other
    for atom in atoms:
        written.name, written.element = atom.name, gemmi.Element(atom.element)
        written.pos, written.b_iso = gemmi.Position(*atom.position), atom.b_factor
        written.occ, written.altloc = atom.occupancy, atom.altloc[:1] or "\0"
        residue.add_atom(written)
    return residue


def _placed_in(
    full: FullSequence, chain: str, residues: Iterable[gemmi.Residue]
) -> list[str]:
    """The names of a full sequence. Each residue learns its place in it."""
    modelled = {(chain, *_number(residue)): residue for residue in residues}
    if [item for item in full if not isinstance(item, str)] != list(modelled):
        return []
    names = []
    for position, item in enumerate(full, start=1):
        if isinstance(item, str):
            names.append(item if item in BASES else UNKNOWN)
        else:
            modelled[item].label_seq = position
            names.append(modelled[item].name)
    return names


def _filed(structure: OpenStructure) -> gemmi.Structure | None:
    with suppress(InputError):
        if file := structure.file:
            parsed, _ = parse_atoms(read_text(file), str(file))
            parsed.assign_label_seq_id()
            return parsed
    return None


def _filed_sequence(
    filed: gemmi.Structure, chain: str, residues: gemmi.ResidueSpan
) -> list[str]:
    """As `_placed_in`, from the file's chain if that has all these residues."""
    for own in filed[0]:
        if (own.name or "A") == chain and (polymer := own.get_polymer()):
            entity = filed.get_entity_of(polymer)
            places = {(_number(r), r.name): r.label_seq for r in polymer}
            found = [places.get((_number(r), r.name)) for r in residues]
            if entity and entity.full_sequence and all(found):
                for residue, place in zip(residues, found, strict=True):
                    residue.label_seq = place
                return list(entity.full_sequence)
    return []


def _number(residue: gemmi.Residue) -> tuple[int, str]:
    return residue.seqid.num or 0, residue.seqid.icode.strip()
