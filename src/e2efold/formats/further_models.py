"""A file's further MODELs: other views of the same atoms, or more of an assembly."""

import re
from itertools import chain, count

import gemmi
import numpy as np

from e2efold.formats.residues import parent_letter
from e2efold.molecule.structure import CHAIN_NAMES

TOUCHING = 3.5
"""In Å, between the nitrogens and oxygens of a hydrogen bond."""
OVERLAPPING = 1.5
"""In Å. Atoms of two molecules are never this close."""
MOST_OVERLAP = 0.01
"""The share of atoms that may overlap all the same, as on a symmetry axis."""
FEWEST_CONTACTS = 6
"""The hydrogen bonds of three base pairs."""


def as_models(text: str) -> str:
    """Make MODELs of PDB files that were run together, of which gemmi reads one."""
    if re.search("^MODEL ", text, re.MULTILINE):
        return text
    parts = re.split(r"(?m)^END[ \t\r]*$", text)
    parts = [part for part in parts if re.search("(?m)^(ATOM  |HETATM)", part)]
    if len(parts) < 2:
        return text
    parts[1:] = [re.sub(r"(?m)^SEQRES.*", "", part) for part in parts[1:]]
    return "".join(f"MODEL {k:8d}\n{part}\nENDMDL\n" for k, part in enumerate(parts, 1))


def merge_models(parsed: gemmi.Structure) -> list[str]:
    """Leave one model, which gains the RNA chains that are further molecules.

    Those are chains of a new sequence, and copies that bind the first model without
    overlapping it, as the PDB writes an assembly. Returns notes on what was done.
    """
    total, added, used = len(parsed), [], 1
    if total == 1:
        return []
    first = parsed[0]
    taken = {one.name for one in first} | {"A" for one in first if not one.name}
    names = chain(CHAIN_NAMES, map("A{}".format, count(1)))
    spare = (name for name in names if name not in taken)
    for index in range(1, total):
        strands = list(filter(_names, parsed[index]))
        if not strands or not _adds_to(list(filter(_names, first)), strands):
            continue
        used += 1
        for strand in strands:
            copy = strand.clone()
            copy.name = next(spare) if (copy.name or "A") in taken else copy.name
            taken.add(copy.name)
            first.add_chain(copy)
            added.append(copy.name)
    del parsed[1:]
    notes = []
    if added:
        notes.append(
            "The file's further models hold more of the assembly, which is read as "
            f"chain {', '.join(added)}."
        )
    if used < total:
        notes.append(
            f"Of the file's {total} models, {total - used} only repeat the first and "
            "are not used."
        )
    return notes


def _adds_to(known: list[gemmi.Chain], strands: list[gemmi.Chain]) -> bool:
    if not {_names(strand) for strand in strands} & set(map(_names, known)):
        return True
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    distances, _ = KDTree(_polar_atoms(known)).query(_polar_atoms(strands))
    overlap = np.mean(distances < OVERLAPPING)
    return overlap < MOST_OVERLAP and (distances < TOUCHING).sum() >= FEWEST_CONTACTS


def _names(strand: gemmi.Chain) -> tuple[str, ...]:
    """Of its nucleotides."""
    return tuple(residue.name for residue in strand if parent_letter(residue.name))


def _polar_atoms(strands: list[gemmi.Chain]) -> np.ndarray:
    residues = (residue for strand in strands for residue in strand)
    atoms = (atom for residue in residues if not residue.is_water() for atom in residue)
    points = [a.pos.tolist() for a in atoms if a.element.name in ("N", "O", "P")]
    return np.array(points).reshape(-1, 3)
