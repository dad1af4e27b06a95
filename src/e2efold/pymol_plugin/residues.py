"""A chain's atoms as residues, also where PyMOL has run several into one."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from e2efold.errors import InputError
from e2efold.formats.pdb_strands import residue_of
from e2efold.formats.text import read_text
from e2efold.molecule.structure import ResidueId

Group = tuple[ResidueId, list[Any]]
"""A residue, and its atoms as `get_model` gives them."""


def residues_of(cmd: Any, selection: str, state: int, file: Path | None) -> list[Group]:
    """PyMOL sorts residues of one number together, and reads any past 9999 as 0.

    Where that has happened, the order in which it read the atoms tells them apart.
    """
    atoms = cmd.get_model(selection, state).atom
    names = Counter((a.resi, a.name, a.alt) for a in atoms if a.symbol != "H")
    merged = max(names.values(), default=0) > 1
    ranks: dict[int, int] = {}
    if merged:
        cmd.iterate(selection, "ranks[index] = rank", space={"ranks": ranks})
        atoms.sort(key=lambda atom: ranks[atom.index])
    lines = _atom_lines(file) if merged else []
    groups: list[Group] = []
    last, seen = None, set[tuple[str, str]]()
    for atom in atoms:
        if (atom.segi, atom.resi) != last or (atom.name, atom.alt) in seen:
            insertion = atom.resi.lstrip("-0123456789")
            id_ = ResidueId(atom.chain or "A", atom.resi_number, insertion)
            if merged and id_.number == 0:
                line = "".join(lines[ranks[atom.index] : ranks[atom.index] + 1])
                id_ = id_._replace(number=_lost_number(atom, line, groups))
            groups.append((id_, []))
            last, seen = (atom.segi, atom.resi), set()
        if atom.symbol != "H":
            seen.add((atom.name, atom.alt))
        groups[-1][1].append(atom)
    return [group for group in groups if any(a.symbol != "H" for a in group[1])]


def _lost_number(atom: Any, line: str, earlier: list[Group]) -> int:
    """From the atom's line in its file or, failing that, by counting on."""
    if line[17:20].strip() == atom.resn:
        return residue_of(line).number
    return earlier[-1][0].number + 1 if earlier else 0


def _atom_lines(file: Path | None) -> list[str]:
    with suppress(InputError):
        lines = read_text(file).splitlines() if file else []
        return [line for line in lines if line.startswith(("ATOM  ", "HETATM"))]
    return []
