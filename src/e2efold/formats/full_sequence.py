"""The residues that a structure file lists in a sequence but does not model."""

from itertools import pairwise
from string import ascii_uppercase

import gemmi
import numpy as np

from e2efold.formats.residues import Nucleotide, Residue, parent_letter
from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.sequence import UNKNOWN
from e2efold.molecule.structure import ResidueId


def with_unmodelled(
    residues: list[Residue], chain: gemmi.Chain, parsed: gemmi.Structure
) -> list[Residue]:
    """Add, with NaN coordinates, what a chain's full sequence has besides."""
    names = _full_sequence(parsed, chain)
    placed = {r.position: r for r in residues if r.position is not None}
    bounds = [0, *placed, len(names) + 1]
    if len(placed) < len(residues) or any(a >= b for a, b in pairwise(bounds)):
        return residues
    parents = {mod.res_id.name: mod.parent_comp_id for mod in parsed.mod_residues}
    seen = {residue.name: residue.nucleotide.letter for residue in residues}
    nowhere = np.full((SLOTS, 3), np.nan)

    complete = []
    for before, after in pairwise(bounds):
        missing = names[before : after - 1]
        ids = _ids_between(placed.get(before), placed.get(after), len(missing))
        for name, id_ in zip(missing, ids, strict=True):
            letter = seen.get(name) or parent_letter(parents.get(name, name))
            nucleotide = Nucleotide(letter or UNKNOWN, nowhere, 0.0, True)
            complete.append(Residue(id_, name, nucleotide))
        if after in placed:
            complete.append(placed[after])
    return complete


def _full_sequence(parsed: gemmi.Structure, chain: gemmi.Chain) -> list[str]:
    polymer = chain.get_polymer()
    entity = parsed.get_entity_of(polymer) if polymer else None
    return [gemmi.Entity.first_mon(n) for n in entity.full_sequence] if entity else []


def _ids_between(
    before: Residue | None, after: Residue | None, count: int
) -> list[ResidueId]:
    """Number unmodelled residues, with insertion codes where numbers run out."""
    if before is None:
        assert after is not None
        chain, end, _ = after.id
        return [ResidueId(chain, number) for number in range(end - count, end)]
    ids = [before.id]
    for _ in range(count):
        chain, number, insertion = ids[-1]
        if after is not None and number + 1 >= after.id.number and insertion != "Z":
            following = ascii_uppercase.find(insertion) + 1 if insertion else 0
            ids.append(ResidueId(chain, number, ascii_uppercase[following]))
        else:
            ids.append(ResidueId(chain, number + 1))
    return ids[1:]
