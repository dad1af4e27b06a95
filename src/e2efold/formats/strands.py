"""A structure file as input to a prediction: which chains fold together."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.assemblies import without_copies
from e2efold.formats.letters import modified_note
from e2efold.formats.structures import parse_structure_file, select_residues
from e2efold.molecule.nucleotides import O3, P
from e2efold.molecule.sequence import UNKNOWN, RnaSequence
from e2efold.molecule.structure import CHAIN_NAMES, LONGEST_LINK, ResidueId, Structure


@dataclass(frozen=True, eq=False)
class Strands:
    """Chains that are one job, with the residues that the file does not model."""

    structure: Structure
    remarks: tuple[str, ...]
    copies: tuple[str, ...] = ()
    """The names of the chains that are only further copies."""

    @property
    def notes(self) -> tuple[str, ...]:
        note = "A separate copy of the same RNA is not folded again: chain {}."
        return self.remarks + (note.format(", ".join(self.copies)),) * bool(self.copies)

    @property
    def chains(self) -> str:
        """Their names, run together."""
        return "".join(dict.fromkeys(r.chain for r in self.structure.residue_ids))

    def check_known(self) -> None:
        """Refuse a residue whose base neither its name nor its atoms tell."""
        position = self.structure.sequence.letters.find(UNKNOWN)
        if position >= 0:
            residue = _label(self.structure.residue_ids[position])
            raise InputError(
                f"The base of residue {residue} (position {position + 1}) "
                "is unknown; choose a range without it, or give the sequence."
            )


def read_strands(text: str, selection: str | None, source: str) -> list[Strands]:
    """The selection as one job or, with none, each distinct base-paired assembly.

    Copies that do not pair with one another are folded once, even if selected.
    """
    file = parse_structure_file(text, complete=True, source=source)
    chosen = select_residues(file.structure, selection, source)
    kinds = without_copies(chosen)
    if selection:
        copies = [copy for _, others in kinds for copy in others]
        kinds = [(np.sort(np.concatenate([first for first, _ in kinds])), copies)]
    groups = []
    for members, copies in kinds:
        part = chosen.select(members)
        strands = _cut_apart(part, file.structure)
        notes = _notes(replace(strands, residue_ids=part.residue_ids), file.modified)
        notes += () if selection else file.notes
        names = dict.fromkeys(chosen.residue_ids[i].chain for c in copies for i in c)
        groups.append(Strands(strands, tuple(notes), tuple(names)))
    return groups


def _cut_apart(part: Structure, whole: Structure) -> Structure:
    """Make a strand of each stretch of a chain, as of a helix cut from a larger RNA."""
    place = {residue: i for i, residue in enumerate(whole.residue_ids)}
    steps = np.diff([place[residue] for residue in part.residue_ids])
    cuts = np.flatnonzero((steps > 1) | ~part.sequence.linked) + 1
    used = {residue.chain for residue in part.residue_ids}
    spare = (name for name in CHAIN_NAMES if name not in used)
    chains: list[str] = []
    ids: list[ResidueId] = []
    for start, end in pairwise([0, *cuts, len(part)]):
        name = part.residue_ids[start].chain
        if start and part.sequence.linked[start - 1]:
            name = next(spare, f"{name}{start}")
        chains.append(part.sequence.letters[start:end])
        ids += [residue._replace(chain=name) for residue in part.residue_ids[start:end]]
    return replace(part, sequence=RnaSequence(tuple(chains)), residue_ids=tuple(ids))


def _notes(structure: Structure, modified: dict[ResidueId, str]) -> list[str]:
    ids, letters = structure.residue_ids, structure.sequence.letters
    notes = []
    if changed := [
        f"{modified[id_]} {id_.number}{id_.insertion} as {letter}"
        for id_, letter in zip(ids, letters, strict=True)
        if id_ in modified
    ]:
        notes.append(modified_note(changed))
    seen = structure.atom_mask.sum(axis=1) > 0
    if missing := int((~seen).sum()):
        notes.append(
            f"The full sequence is folded, with the {missing} nt that the structure "
            "does not model."
        )
    skips = np.diff([residue.number for residue in ids]) > 1
    link = structure.coordinates[1:, P] - structure.coordinates[:-1, O3]
    far = np.linalg.norm(link, axis=-1) > 2 * LONGEST_LINK
    gaps = far | (skips & ~structure.bonded & seen[1:] & seen[:-1])
    gaps &= structure.sequence.linked
    if gaps.any():
        places = ", ".join(_label(ids[i]) for i in np.flatnonzero(gaps)[:10])
        notes.append(
            f"The chain is broken after {places}, but no missing bases are listed, so "
            "its pieces are joined; give the sequence if that is wrong."
        )
    return notes


def _label(residue: ResidueId) -> str:
    return f"{residue.chain}:{residue.number}{residue.insertion}"
