"""RNA as the text of a PDB or mmCIF file."""

import re
from itertools import groupby

import gemmi
import numpy as np

from e2efold.errors import InputError
from e2efold.molecule.nucleotides import ATOM_NAMES
from e2efold.molecule.structure import ResidueId, Structure


def cif_text(structure: Structure, name: str = "model") -> str:
    """Plain mmCIF. A prediction is written by `formats.modelcif`."""
    return cif_document(structure, name).as_string()


def cif_document(structure: Structure, name: str) -> gemmi.cif.Document:
    """The atoms, entities and sequences, to which more categories can be added."""
    groups = gemmi.MmcifOutputGroups(False)
    for group in ("block_name", "entry", "entity", "entity_poly", "entity_poly_seq"):
        setattr(groups, group, True)
    for group in ("struct_asym", "atom_type", "atoms", "group_pdb", "auth_all"):
        setattr(groups, group, True)
    document = _to_gemmi(structure, name).make_mmcif_document(groups)
    block = document.sole_block()
    polymers = block.get_mmcif_category("_entity_poly.")
    polymers["pdbx_seq_one_letter_code_can"] = list(structure.sequence.chains)
    block.set_mmcif_category("_entity_poly.", polymers)
    return document


def pdb_text(structure: Structure, remarks: tuple[str, ...] = ()) -> str:
    """PDB format, with `remarks` as REMARK 1 lines."""
    check_pdb_names(structure.residue_ids)
    converted = _to_gemmi(structure, "model")
    converted.raw_remarks = [f"REMARK   1 {remark}"[:80] for remark in remarks]
    return converted.make_pdb_string(gemmi.PdbWriteOptions(cryst1_record=False))


def check_pdb_names(residue_ids: tuple[ResidueId, ...]) -> None:
    """Refuse the chain names of large entries, which only mmCIF can hold."""
    if long := [residue.chain for residue in residue_ids if len(residue.chain) > 2]:
        raise InputError(f"PDB format cannot hold the chain name {long[0]}; use .cif.")


def _to_gemmi(structure: Structure, name: str) -> gemmi.Structure:
    converted, model = gemmi.Structure(), gemmi.Model(1)
    converted.name = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:70] or "model"
    by_chain = groupby(range(len(structure)), structure.sequence.chain_index.item)
    for index, group in by_chain:
        members = list(group)
        chain = gemmi.Chain(structure.residue_ids[members[0]].chain)
        entity = gemmi.Entity(str(index + 1))
        entity.entity_type = gemmi.EntityType.Polymer
        entity.polymer_type = gemmi.PolymerType.Rna
        entity.subchains = [chain.name]
        entity.full_sequence = list(structure.sequence.chains[index])
        for position, i in enumerate(members, start=1):
            residue = _gemmi_residue(structure, i)
            residue.subchain, residue.entity_id = chain.name, entity.name
            residue.label_seq = position
            chain.add_residue(residue)
        model.add_chain(chain)
        converted.entities.append(entity)
    converted.add_model(model)
    return converted


def _gemmi_residue(structure: Structure, i: int) -> gemmi.Residue:
    _, number, insertion = structure.residue_ids[i]
    residue = gemmi.Residue()
    residue.name = structure.sequence.letters[i]
    residue.seqid = gemmi.SeqId(number, insertion or " ")
    residue.het_flag, residue.entity_type = "A", gemmi.EntityType.Polymer
    atom = gemmi.Atom()
    atom.occ, atom.b_iso = 1.0, round(float(structure.b_factors[i]), 2)
    points = structure.coordinates[i].astype(float).round(3).tolist()
    for name, (x, y, z) in zip(ATOM_NAMES[residue.name], points, strict=False):
        if not np.isnan(x):
            atom.name, atom.element = name, gemmi.Element(name[0])
            atom.pos = gemmi.Position(x, y, z)
            residue.add_atom(atom)
    return residue
