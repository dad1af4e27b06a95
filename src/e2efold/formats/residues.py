"""Recognise a nucleotide, however it is named or modified, and sort its atoms."""

import re
from functools import cache
from typing import NamedTuple

import gemmi
import numpy as np

from e2efold.molecule.nucleotides import ATOM_NAMES, BACKBONE, SLOTS
from e2efold.molecule.sequence import BASES, UNKNOWN
from e2efold.molecule.structure import ResidueId

LONGEST_BOND = 1.95
"""In Å, between heavy atoms of a base; it allows for sulphur and selenium."""

FORCE_FIELD_NAME = re.compile(r"R?([ACGU])[35N]?|(A)DE|(C)YT|(G)UA|(U)R[AI]", re.I)
COMMON_MODIFICATIONS = {
    "A": "1MA 2MA 6IA 6MZ A23 A2M ADP AMP ATP MA6 MIA RIA T6A",
    "C": "4AC 4OC 5MC CBV CCC CTP OMC",
    "G": "1MG 2MG 7MG G7M GDP GMP GTP M2G OMG QUO YG YYG",
    "U": "2MU 4SU 5BU 5MU H2U OMU PSU UR3 UTP",
}
"""By parent, for when there are no atoms to tell. gemmi's table lacks many."""
OTHER_ATOM_NAMES = {
    "O1P": "OP1",
    "O2P": "OP2",
    "PA": "P",  # of a 5' di- or triphosphate
    "O1A": "OP1",
    "O2A": "OP2",
}
PYRIMIDINE_RING = ("N1", "C2", "N3", "C4", "C5", "C6")
PURINE_SMALL_RING = ("N9", "C4", "C5", "N7", "C8")
PURINE_LARGE_RING = ("C4", "C5", "C6", "N1", "C2", "N3")

Atoms = dict[str, gemmi.Atom]
Bonds = dict[str, list[str]]


class Nucleotide(NamedTuple):
    """One residue of a file, as its parent base."""

    letter: str
    coordinates: np.ndarray
    """In Å, NaN where an atom is missing, shape (SLOTS, 3)."""
    b_factor: float
    is_ribose: bool


class Residue(NamedTuple):
    """A nucleotide, and what its file calls it."""

    id: ResidueId
    name: str
    nucleotide: Nucleotide
    position: int | None = None
    """In the chain's full sequence, from 1."""


@cache
def standard_letter(name: str) -> str | None:
    """The base of an unmodified ribonucleotide, by its PDB, AMBER or CHARMM name."""
    match = FORCE_FIELD_NAME.fullmatch(name)
    return "".join(match.groups("")).upper() if match else None


@cache
def parent_letter(name: str) -> str | None:
    """The parent base of a residue name, if the tables know it as a nucleotide."""
    for parent, names in COMMON_MODIFICATIONS.items():
        if name in names.split():
            return parent
    entry = gemmi.find_tabulated_residue(name)
    if standard_letter(name) or entry is None or not entry.is_nucleic_acid():
        return standard_letter(name)
    letter = entry.one_letter_code.upper().replace("T", "U").replace("I", "G")
    return letter if letter in BASES else UNKNOWN


def read_nucleotide(residue: gemmi.Residue) -> Nucleotide | None:
    """Convert a residue, or give None if it is no nucleotide."""
    letter = parent_letter(residue.name)
    if letter is None and _is_known_stranger(residue.name):
        return None
    atoms = {_modern_name(atom.name): atom for atom in residue}
    if residue.name == "RIA":  # its primed atoms are a second ribose, not the chain's
        atoms = {a.name: a for a in residue}
        atoms |= {name.replace("A", "'"): a for name, a in atoms.items() if "A" in name}
    if letter is None and not {"C1'", "C3'", "C4'"} <= atoms.keys():
        return None
    standard = standard_letter(residue.name) is not None
    if not standard or (letter == "U" and _is_pseudouridine(atoms)):
        traced_letter, base = _trace_base(atoms)
        if letter in (None, UNKNOWN):
            letter = traced_letter
        if base:
            atoms = {name: atoms[name] for name in BACKBONE if name in atoms} | base
    assert letter is not None
    names = ATOM_NAMES[letter]
    slots = [slot for slot, name in enumerate(names) if name in atoms]
    if not slots:
        return None
    coordinates = np.full((SLOTS, 3), np.nan)
    coordinates[slots] = [atoms[names[slot]].pos.tolist() for slot in slots]
    b_factor = atoms.get("C1'", atoms[names[slots[0]]]).b_iso
    return Nucleotide(letter, coordinates, b_factor, standard or "O2'" in atoms)


def _is_pseudouridine(atoms: Atoms) -> bool:
    """Some programs rename it U, and leave its atoms as they are."""
    sugar, ring = atoms.get("C1'"), atoms.get("C5")
    return bool(sugar and ring and sugar.pos.dist(ring.pos) < 1.6)


@cache
def _is_known_stranger(name: str) -> bool:
    entry = gemmi.find_tabulated_residue(name)
    return entry is not None and (entry.is_amino_acid() or entry.is_water())


@cache
def _modern_name(name: str) -> str:
    return OTHER_ATOM_NAMES.get(name, name.replace("*", "'"))


def _trace_base(atoms: Atoms) -> tuple[str, Atoms]:
    """Walk the rings from the glycosidic bond, and name atoms as the parent's.

    Only connectivity and elements count, so C5 of pseudouridine takes the place of
    N1, and the sulphur of 4-thiouridine that of O4.
    """
    bonds = _bonds(atoms)
    for first in bonds.get("C1'", []):
        if first in BACKBONE:
            continue
        if names := _purine_rings(bonds, first) or _pyrimidine_ring(bonds, first):
            break
    else:
        return UNKNOWN, {}

    base = {parent: atoms[name] for parent, name in names.items()}
    outside = {
        parent: atoms[name]
        for parent in ("C2", "C4", "C6")
        for name in bonds[names[parent]]
        if name not in names.values()
    }
    purine = "N9" in names
    telling = outside.get("C6" if purine else "C4")
    if telling is None:
        letter = "A" if purine else UNKNOWN
    elif telling.element.name == "N":
        letter = "A" if purine else "C"
    else:
        letter = "G" if purine else "U"
    for carbon, atom in outside.items():
        base |= {"N" + carbon[1]: atom, "O" + carbon[1]: atom}
    return letter, base


def _bonds(atoms: Atoms) -> Bonds:
    names = [name for name, atom in atoms.items() if not atom.is_hydrogen()]
    points = np.array([atoms[name].pos.tolist() for name in names]).reshape(-1, 3)
    near = np.linalg.norm(points[:, None] - points, axis=-1) < LONGEST_BOND
    np.fill_diagonal(near, False)
    if near.sum(axis=1).max(initial=0) > 6:  # atoms in a heap, not a molecule
        return {}
    return {n: [names[k] for k in np.flatnonzero(near[i])] for i, n in enumerate(names)}


def _rings(bonds: Bonds, start: list[str], size: int) -> list[list[str]]:
    """Every ring of a size whose atoms, in order, begin with `start`."""
    paths = [start]
    for _ in range(size - len(start)):
        paths = [
            [*path, name]
            for path in paths
            for name in bonds[path[-1]]
            if name not in path and name not in BACKBONE
        ]
    return [path for path in paths if start[0] in bonds[path[-1]]]


def _purine_rings(bonds: Bonds, first: str) -> dict[str, str]:
    for small in _rings(bonds, [first], 5):
        for large in _rings(bonds, small[1:3], 6):
            parents = PURINE_SMALL_RING + PURINE_LARGE_RING
            return dict(zip(parents, small + large, strict=True))
    return {}


def _pyrimidine_ring(bonds: Bonds, first: str) -> dict[str, str]:
    """Go round the way that meets a substituted carbon first."""
    rings = _rings(bonds, [first], 6)
    rings.sort(key=lambda ring: (-len(bonds[ring[1]]), ring[1] != "C2"))
    return dict(zip(PYRIMIDINE_RING, rings[0], strict=True)) if rings else {}
