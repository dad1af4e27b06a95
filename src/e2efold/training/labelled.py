"""RNAs of which only the secondary structure is known."""

from dataclasses import dataclass
from pathlib import Path

from e2efold.errors import InputError
from e2efold.formats.text import read_table
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import BASES, UNKNOWN, RnaSequence

NO_FAMILY = "-"


@dataclass(frozen=True)
class Labelled:
    """A sequence and its accepted pairs."""

    name: str
    sequence: RnaSequence
    pairs: BasePairs
    family: str = NO_FAMILY


def read_labelled(path: Path) -> list[Labelled]:
    """Read a table's id, sequence, structure and, if it has one, family."""
    labelled = []
    for row in read_table(path, "id", "sequence", "structure"):
        written = row["sequence"].upper().replace("T", "U")
        sequence = RnaSequence(
            ("".join(c if c in BASES else UNKNOWN for c in written),)
        )
        pairs = BasePairs.from_dot_bracket(row["structure"])
        if pairs.length != len(sequence):
            raise InputError(
                f"In {path}, {row['id']} and its structure differ in length."
            )
        labelled.append(
            Labelled(row["id"], sequence, pairs, row.get("family", NO_FAMILY))
        )
    return labelled
