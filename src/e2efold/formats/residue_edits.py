"""Putting built nucleotides into a chain as its file had it."""

from itertools import count

import gemmi
import numpy as np
from scipy.spatial.transform import Rotation

from e2efold.formats.residues import read_nucleotide, standard_letter
from e2efold.molecule.nucleotides import ATOM_NAMES, GLYCOSIDIC_N
from e2efold.molecule.structure import ResidueId, Structure

CARRIERS = 4
"""An atom that the parent lacks, such as a 2'-O-methyl, rides on its nearest few."""


def residue_id(chain: gemmi.Chain, residue: gemmi.Residue) -> ResidueId:
    """As `formats.structures` names it."""
    number = residue.seqid
    return ResidueId(chain.name or "A", number.num or 0, number.icode.strip())


def superposed(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation and translation from points (..., 3) to others, less any NaN."""
    both = ~np.isnan(start + end).any(-1)
    start, end = start[both], end[both]
    rotation = np.eye(3)
    if len(start) > 2:
        turn = Rotation.align_vectors(end - end.mean(0), start - start.mean(0))[0]
        rotation = turn.as_matrix()
    return rotation, end.mean(0) - rotation @ start.mean(0)


def edit_chain(
    atoms: gemmi.Structure,
    chain: gemmi.Chain,
    rna: Structure,
    moved: np.ndarray,
    new: np.ndarray,
    gone: set[ResidueId],
    modified: dict[ResidueId, str],
) -> None:
    """Change one chain of `atoms` in place, as `WholeModel.with_rna` describes."""
    own = [
        i for i, id_ in enumerate(rna.residue_ids) if id_.chain == (chain.name or "A")
    ]
    ids = [residue_id(chain, residue) for residue in chain]
    members = gone | {rna.residue_ids[i] for i in own}
    after = next((k for k, id_ in enumerate(ids) if id_ in members), None)
    if after is None:
        return
    first = chain[after].clone()
    for i in own:
        id_ = rna.residue_ids[i]
        places = _places(ids, id_)
        if places and not (moved[i] or new[i]):
            after = places[-1] + 1
        elif moved[i] or new[i]:
            after = places[0] if places else after
            same = places and (not new[i] or id_ in modified)
            residue = _moved(chain[after], rna, i) if same else _fresh(first, rna, i)
            for k in reversed(places):
                del chain[k], ids[k]
            if new[i]:
                for atom in residue:
                    atom.b_iso = round(float(rna.b_factors[i]), 2)
            if len(residue):
                chain.add_residue(residue, after)
                ids.insert(after, id_)
                after += 1
    for k in reversed(range(len(ids))):
        if ids[k] in gone:
            del chain[k]
    if gone or new[own].any():
        letters = rna.sequence.letters
        names = {rna.residue_ids[i]: letters[i] for i in own}
        _list_sequence(atoms, chain, first, names, modified)


def _places(ids: list[ResidueId], id_: ResidueId) -> list[int]:
    """Two residues in a row share a number where each is one alternate location."""
    if id_ not in ids:
        return []
    first = ids.index(id_)
    return [first, first + 1] if ids[first + 1 : first + 2] == [id_] else [first]


def _atom(name: str, point: np.ndarray, b_factor: float) -> gemmi.Atom:
    atom = gemmi.Atom()
    atom.name, atom.element = name, gemmi.Element(name[0])
    atom.pos, atom.occ, atom.b_iso = gemmi.Position(*point.round(3)), 1.0, b_factor
    return atom


def _fresh(like: gemmi.Residue, rna: Structure, i: int) -> gemmi.Residue:
    residue, (_, number, insertion) = gemmi.Residue(), rna.residue_ids[i]
    residue.name, residue.het_flag = rna.sequence.letters[i], "A"
    residue.seqid = gemmi.SeqId(number, insertion or " ")
    for name in ("segment", "subchain", "entity_id", "entity_type"):
        setattr(residue, name, getattr(like, name))
    for name, point in zip(ATOM_NAMES[residue.name], rna.coordinates[i], strict=False):
        residue.add_atom(_atom(name, point, 0.0))
    return residue


def _moved(old: gemmi.Residue, rna: Structure, i: int) -> gemmi.Residue:
    """Its first conformer, in a new place. A modified base moves as a rigid body."""
    residue, end = old.clone(), rna.coordinates[i]
    heavy = [atom for atom in old.first_conformer() if not atom.is_hydrogen()]
    del residue[:]
    if np.isnan(end).all():
        return residue
    for atom in heavy:
        residue.add_atom(atom)
    nucleotide = read_nucleotide(residue)
    assert nucleotide is not None
    start, standard = nucleotide.coordinates, standard_letter(old.name) is not None
    for atom in residue:
        point = np.array(atom.pos.tolist())
        apart = np.nan_to_num(np.linalg.norm(start - point, axis=1), nan=np.inf)
        slot = int(apart.argmin())
        if apart[slot] == 0 and (standard or slot < GLYCOSIDIC_N):
            point = end[slot]
        else:
            on_base = slot >= GLYCOSIDIC_N
            near = slice(GLYCOSIDIC_N, None) if on_base else apart.argsort()[:CARRIERS]
            rotation, translation = superposed(start[near], end[near])
            point = rotation @ point + translation
        if atom.has_altloc():
            atom.altloc, atom.occ = "\0", 1.0
        atom.pos = gemmi.Position(*point.round(3))
    for slot, name in enumerate(ATOM_NAMES[rna.sequence.letters[i]]):
        if standard and np.isnan(start[slot, 0]) and not np.isnan(end[slot, 0]):
            residue.add_atom(_atom(name, end[slot], nucleotide.b_factor), slot)
    return residue


def _list_sequence(
    atoms: gemmi.Structure,
    chain: gemmi.Chain,
    first: gemmi.Residue,
    letters: dict[ResidueId, str],
    modified: dict[ResidueId, str],
) -> None:
    """Bring the chain's full sequence up to date. Its copies keep the old one."""
    entity = next((e for e in atoms.entities if first.subchain in e.subchains), None)
    if entity is None or not entity.full_sequence:
        return
    present = {
        residue_id(chain, own): own for own in chain if own.subchain == first.subchain
    }
    names = [
        present[id_].name if id_ in present else modified.get(id_, letter)
        for id_, letter in letters.items()
    ]
    if names != list(entity.full_sequence) and len(entity.subchains) > 1:
        entity.subchains = [name for name in entity.subchains if name != first.subchain]
        taken, kind = {one.name for one in atoms.entities}, entity.polymer_type
        own = gemmi.Entity(next(str(k) for k in count(1) if str(k) not in taken))
        own.entity_type, own.polymer_type = gemmi.EntityType.Polymer, kind
        own.subchains = [first.subchain]
        atoms.entities.append(own)
        entity = atoms.entities[-1]
    entity.full_sequence = names
    positions = {id_: k for k, id_ in enumerate(letters, 1)}
    for residue in chain:
        if residue.subchain == first.subchain:
            residue.label_seq = positions.get(residue_id(chain, residue))
            residue.entity_id = entity.name
