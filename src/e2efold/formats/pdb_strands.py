"""Strands that a PDB file leaves unnamed, as AMBER and many servers write them."""

import re
from math import dist

from e2efold.formats.residues import standard_letter
from e2efold.molecule.structure import CHAIN_NAMES, LONGEST_LINK, ResidueId


def with_strands_named(text: str) -> str:
    """Give each further strand of a chain a free chain name.

    A strand begins where residue numbers start again, or after a TER record that marks
    neither a gap in the numbers nor a bond. Otherwise its atoms would be lost among
    those of the same number, or be taken to continue the chain.
    """
    lines = text.split("\n")
    used = {line[21:22] for line in lines if line.startswith(("ATOM", "HETATM"))}
    spare = (name for name in CHAIN_NAMES[" " in used :] if name not in used)
    names: dict[str, str] = {}
    seen: set[str] = set()
    last = last_oxygen = ""
    ended = renamed = False
    for k, line in enumerate(lines):
        if line.startswith("ENDMDL"):
            spare = (name for name in CHAIN_NAMES[" " in used :] if name not in used)
            renamed |= bool(names)
            names, seen, last = {}, set(), ""
        ended |= line.startswith("TER")
        if not line.startswith(("ATOM", "HETATM")) or len(line) < 54:
            continue
        chain, residue = line[21], line[21:27]
        if standard_letter(line[17:20].strip()) and line[16] in " A":
            follows = residue != last[21:27] and chain == last[21:22]
            again = residue in seen and _opens_residue(line)
            if follows and (again or (ended and _is_cut(last, last_oxygen, line))):
                names[chain] = next(spare, chain)
                seen.clear()
            seen.add(residue)
            last, ended = line, False
            if line[13:15] == "O3":
                last_oxygen = line
        if chain in names:
            lines[k] = line[:21] + names[chain] + line[22:]
    return "\n".join(lines) if names or renamed else text


def residues_before_ter(text: str) -> set[ResidueId]:
    """The residues that a TER record follows."""
    atoms = re.findall(r"(?m)^((?:ATOM  |HETATM).{21}).*\n(?:ANISOU.*\n)?TER", text)
    return set(map(residue_of, atoms))


def residue_of(line: str) -> ResidueId:
    """Of an atom's line. Numbers past 9999 are in hybrid-36, from A000."""
    digits = line[22:26].strip()
    if re.fullmatch(r"[A-Z]\w{3}", digits, re.ASCII):
        number = int(digits.replace("_", "0"), 36) - int("A000", 36) + 10_000
    else:
        number = int(digits) if re.fullmatch(r"-?\d+", digits) else 0
    return ResidueId(line[21].strip() or "A", number, line[26].strip())


def _opens_residue(line: str) -> bool:
    """Unlike the hydrogens and other atoms that some programs add at the end."""
    return line[12:17].strip() in ("P", "OP3", "O5'", "O5*", "HO5'", "H5T")


def _is_cut(before: str, oxygen: str, after: str) -> bool:
    """Whether two atom lines around a TER record belong to different strands."""
    try:
        if residue_of(after).number > residue_of(before).number + 1:
            return False
        ends = ([float(x[k : k + 8]) for k in (30, 38, 46)] for x in (oxygen, after))
        return dist(*ends) > LONGEST_LINK
    except ValueError:
        return False
