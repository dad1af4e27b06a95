"""Atoms of the scene as mmCIF, for the reader that files go through."""

from collections.abc import Iterable

import gemmi

from e2efold.molecule.sequence import BASES, UNKNOWN
from e2efold.molecule.structure import ResidueId
from e2efold.viewer.host import Atom

Residues = Iterable[tuple[ResidueId, list[Atom]]]


def scene_text(
    chains: Iterable[tuple[str, Residues, list[ResidueId | str] | None]],
) -> str:
    """Write chains, each given by its name, its residues and any full sequence."""
    written, model = gemmi.Structure(), gemmi.Model(1)
    for name, residues, full in chains:
        chain = _gemmi_chain(name, residues)
        written.entities.append(_entity(chain, full))
        model.add_chain(chain)
    written.add_model(model)
    return written.make_mmcif_document().as_string()


def _gemmi_chain(name: str, residues: Residues) -> gemmi.Chain:
    chain, written = gemmi.Chain(name), gemmi.Atom()
    for id_, members in residues:
        residue = gemmi.Residue()
        residue.name, residue.subchain = members[0].residue_name, name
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
