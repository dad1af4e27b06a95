"""Files for the programs that take over a fitted model: Phenix, Coot and ISOLDE."""

import re
from collections.abc import Iterator

from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.scoring.base_pairs import HYDROGEN_BONDS, IDEAL_BOND, find_base_pairs

SAENGER_CLASSES = {"GC": 19, "AU": 20, "GU": 28}


def restraint_files(structure: Structure, pairs: BasePairs) -> dict[str, str]:
    """The text of each file, by its suffix."""
    return {
        ".phenix.eff": phenix_text(structure, pairs),
        ".coot.txt": coot_text(structure, pairs),
        ".isolde.cxc": isolde_text(structure, pairs),
    }


def phenix_text(structure: Structure, pairs: BasePairs) -> str:
    """Parameters for `phenix.real_space_refine`."""
    blocks = "".join(
        "      base_pair {\n"
        f"        base1 = chain '{a.chain}' and resid {a.number}{a.insertion}\n"
        f"        base2 = chain '{b.chain}' and resid {b.number}{b.insertion}\n"
        f"        saenger_class = {SAENGER_CLASSES[kind]}\n"
        "      }\n"
        for kind, a, b in _purine_first(structure, pairs)
    )
    return (
        "pdb_interpretation {\n  secondary_structure {\n    enabled = True\n"
        f"    nucleic_acid {{\n{blocks}    }}\n  }}\n}}\n"
    )


def coot_text(structure: Structure, pairs: BasePairs) -> str:
    """Refmac's external restraints, which Coot and Servalcat read too."""
    atom = "chain {} resi {} ins {} atom {}".format
    return "".join(
        f"exte dist first {atom(a.chain, a.number, a.insertion or '.', x)} "
        f"second {atom(b.chain, b.number, b.insertion or '.', y)} "
        f"value {IDEAL_BOND} sigma 0.1 type 1\n"
        for kind, a, b in _purine_first(structure, pairs)
        for x, y in HYDROGEN_BONDS[kind]
    )


def isolde_text(structure: Structure, pairs: BasePairs) -> str:
    """A ChimeraX script that restrains the selected model."""
    atom = "sel & /{}:{}{}@{}".format
    limits = f"{IDEAL_BOND - 0.1:.1f} {IDEAL_BOND + 0.1:.1f}"
    return "# Select the model, start ISOLDE, then open this file.\n" + "".join(
        f"isolde restrain single distance {atom(*a, x)} | {atom(*b, y)} {limits}\n"
        for kind, a, b in _purine_first(structure, pairs)
        for x, y in HYDROGEN_BONDS[kind]
    )


def _purine_first(
    structure: Structure, pairs: BasePairs
) -> Iterator[tuple[str, ResidueId, ResidueId]]:
    """Leave out names with punctuation, which these languages would take for code."""
    letters, ids = structure.sequence.letters, structure.residue_ids
    plain = [re.fullmatch(r"[A-Za-z0-9]+", r.chain + r.insertion) for r in ids]
    for pair in (pair for pair in pairs.pairs if plain[pair[0]] and plain[pair[1]]):
        for i, j in (pair, pair[::-1]):
            if (kind := letters[i] + letters[j]) in HYDROGEN_BONDS:
                yield kind, ids[i], ids[j]
