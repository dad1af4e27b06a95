"""Files for the programs that take over a fitted model: Phenix, Coot and ISOLDE."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from e2efold.molecule.nucleotides import ATOM_NAMES
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.scoring.annotation import find_pairs, find_stacks
from e2efold.scoring.base_pairs import HYDROGEN_BONDS, IDEAL_BOND, base_normals

CANONICAL_CLASSES = {"GC": 19, "AU": 20, "GU": 28}
OTHER_CLASSES = {
    "AA": {1: "N6-N1 N1-N6", 2: "N6-N7 N7-N6", 5: "N6-N1 N7-N6"},
    "AC": {25: "N6-N3 N7-N4", 26: "N6-N3 N1-N4"},
    "AG": {8: "N6-O6 N1-N1", 9: "N6-O6 N7-N1", 10: "N6-N3 N1-N2", 11: "N6-N3 N7-N2"},
    "AU": {21: "N6-O2 N1-N3", 23: "N6-O4 N7-N3", 24: "N6-O2 N7-N3"},
    "CC": {14: "N3-N4 N4-N3", 15: "O2-N4 N4-O2"},
    "CG": {22: "O2-N1 N3-N2"},
    "CU": {17: "N3-N3 N4-O2", 18: "N4-O4 N3-N3"},
    "GG": {3: "N1-O6 O6-N1", 4: "N2-N3 N3-N2", 6: "O6-N1 N7-N2", 7: "N7-N1 O6-N2"},
    "GU": {27: "O6-N3 N1-O4"},
    "UU": {12: "N3-O4 O4-N3", 13: "O2-N3 N3-O2", 16: "O2-N3 N3-O4"},
}
"""The hydrogen bonds of each class of Saenger (1984), by which Phenix names pairs."""
UNCLASSED = 0
LONGEST_BOND = 3.5
"""In Å. A non-canonical pair is only held by bonds that it plainly has."""
LARGEST_TILT = np.radians(25)
"""Many sugar-edge pairs are truly bent, and must not be flattened."""


class Held(NamedTuple):
    """A base pair to restrain."""

    first: ResidueId
    second: ResidueId
    saenger_class: int
    bonds: tuple[tuple[str, ...], ...]
    """The first residue's atom, then the second's."""


def restraint_files(structure: Structure, pairs: BasePairs) -> dict[str, str]:
    """The text of each file, by its suffix: `pairs`, and the others that it forms."""
    ids = structure.residue_ids
    held = [pair for pair in _held(structure, pairs) if _plain(*pair[:2])]
    stacks = [(ids[i], ids[j]) for i, j in find_stacks(structure)]
    return {
        ".phenix.eff": _phenix(held, [stack for stack in stacks if _plain(*stack)]),
        ".coot.txt": _coot(held),
        ".isolde.cxc": _isolde(held),
    }


def _phenix(held: list[Held], stacks: list[tuple[ResidueId, ResidueId]]) -> str:
    """For `phenix.real_space_refine`, which finds none of its own once given any."""

    def block(name: str, a: ResidueId, b: ResidueId, *settings: str) -> str:
        bases = f"base1 = {_selection(a)}", f"base2 = {_selection(b)}"
        lines = (f"        {line}\n" for line in (*bases, *settings))
        return f"      {name} {{\n{''.join(lines)}      }}\n"

    blocks = [
        # Phenix takes the nearest class for an unclassed pair, whose angles differ.
        block("base_pair", a, b, f"saenger_class = {number}")
        if number != UNCLASSED
        else block("base_pair", a, b, "restrain_hb_angles = False")
        for a, b, number, _ in held
    ]
    blocks += [block("stacking_pair", *stack) for stack in stacks]
    return (
        "pdb_interpretation {\n  secondary_structure {\n    enabled = True\n"
        f"    nucleic_acid {{\n{''.join(blocks)}    }}\n  }}\n}}\n"
    )


def _selection(residue: ResidueId) -> str:
    """Phenix counts on from 9999 as A000, A001 and so on (hybrid-36)."""
    chain, number, insertion = residue
    beyond = np.base_repr(number - 10_000 + int("A000", 36), 36)
    return (
        f"chain '{chain}' and resid {number if number < 10_000 else beyond}{insertion}"
    )


def _coot(held: list[Held]) -> str:
    """Refmac's external restraints, which Coot and Servalcat read too."""
    atom = "chain {} resi {} ins {} atom {}".format
    return "".join(
        f"exte dist first {atom(a.chain, a.number, a.insertion or '.', x)} "
        f"second {atom(b.chain, b.number, b.insertion or '.', y)} "
        f"value {IDEAL_BOND} sigma 0.1 type 1\n"
        for a, b, _, bonds in held
        for x, y in bonds
    )


def _isolde(held: list[Held]) -> str:
    """A ChimeraX script that restrains the selected model."""
    atom = "sel & /{}:{}{}@{}".format
    limits = f"{IDEAL_BOND - 0.1:.1f} {IDEAL_BOND + 0.1:.1f}"
    return "# Select the model, start ISOLDE, then open this file.\n" + "".join(
        f"isolde restrain single distance {atom(*a, x)} | {atom(*b, y)} {limits}\n"
        for a, b, _, bonds in held
        for x, y in bonds
    )


def _held(structure: Structure, pairs: BasePairs) -> Iterator[Held]:
    letters, ids = structure.sequence.letters, structure.residue_ids
    present = structure.atom_mask
    for pair in pairs.pairs:
        for i, j in (pair, pair[::-1]):
            if (kind := letters[i] + letters[j]) in HYDROGEN_BONDS:
                bonds = tuple(
                    (x, y)
                    for x, y in HYDROGEN_BONDS[kind]
                    if present[i, ATOM_NAMES[kind[0]].index(x)]  # inosine has no N2
                    and present[j, ATOM_NAMES[kind[1]].index(y)]
                )
                yield Held(ids[i], ids[j], CANONICAL_CLASSES[kind], bonds)
    normals, given = base_normals(structure.coordinates), set(pairs.pairs)
    for i, j, _, canonical in find_pairs(structure):
        if canonical or (i, j) in given:
            continue
        if fits := [*_classes(structure, i, j), *_classes(structure, j, i)]:
            yield min(fits)[1]
        elif abs(normals[i] @ normals[j]) > np.cos(LARGEST_TILT):
            yield Held(ids[i], ids[j], UNCLASSED, ())


def _classes(structure: Structure, i: int, j: int) -> Iterator[tuple[float, Held]]:
    """The classes whose bonds two residues have, each after its longest bond."""
    a, b = structure.sequence.letters[i], structure.sequence.letters[j]
    for number, names in OTHER_CLASSES.get(a + b, {}).items():
        bonds = tuple(tuple(bond.split("-")) for bond in names.split())
        here = structure.coordinates[i, [ATOM_NAMES[a].index(x) for x, _ in bonds]]
        there = structure.coordinates[j, [ATOM_NAMES[b].index(y) for _, y in bonds]]
        if (longest := np.linalg.norm(here - there, axis=1).max()) < LONGEST_BOND:
            ids = structure.residue_ids
            yield longest, Held(ids[i], ids[j], number, bonds)


def _plain(*residues: ResidueId) -> bool:
    """Names with punctuation are left out: these languages would take it for code."""
    return all(re.fullmatch(r"[A-Za-z0-9]+", r.chain + r.insertion) for r in residues)
