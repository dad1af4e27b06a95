"""A chain's atoms as residues, also where PyMOL has run several into one."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from e2efold.errors import InputError
from e2efold.formats.pdb_strands import residue_of
from e2efold.formats.text import read_text
from e2efold.molecule.structure import ResidueId


class Site(NamedTuple):
    """An atom, in PyMOL's terms."""

    index: int  # type: ignore[assignment]
    segi: str
    chain: str
    resi: str
    resv: int
    resn: str
    name: str
    alt: str
    elem: str
    b: float
    q: float
    coord: list[float]

    @property
    def residue(self) -> ResidueId:
        return ResidueId(self.chain or "A", self.resv, self.resi.lstrip("-0123456789"))


Group = tuple[ResidueId, list[Site]]


def sites_of(cmd: Any, selection: str, state: int) -> list[Site]:
    """Where the scene shows them. This is far quicker than `get_model`."""
    rows: list[tuple] = []
    fields = ", ".join(Site._fields[:-1])
    cmd.iterate_state(state, selection, f"add(({fields}))", space={"add": rows.append})
    points = cmd.get_coords(selection, state).tolist() if rows else []
    return [Site._make((*row, xyz)) for row, xyz in zip(rows, points, strict=True)]


def residues_of(cmd: Any, selection: str, state: int, file: Path | None) -> list[Group]:
    """PyMOL sorts residues of one number together, and reads any past 9999 as 0.

    Where that has happened, the order in which it read the atoms tells them apart.
    """
    atoms = sites_of(cmd, selection, state)
    names = Counter((a.resi, a.name, a.alt) for a in atoms if a.elem != "H")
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
            id_ = atom.residue
            if merged and id_.number == 0:
                line = "".join(lines[ranks[atom.index] : ranks[atom.index] + 1])
                id_ = id_._replace(number=_lost_number(atom, line, groups))
            groups.append((id_, []))
            last, seen = (atom.segi, atom.resi), set()
        if atom.elem != "H":
            seen.add((atom.name, atom.alt))
        groups[-1][1].append(atom)
    return [group for group in groups if any(a.elem != "H" for a in group[1])]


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
