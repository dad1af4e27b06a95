"""RNAs of which only the secondary structure is known."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from e2efold.errors import InputError
from e2efold.formats.text import open_text
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import BASES, RnaSequence


@dataclass(frozen=True)
class Labelled:
    """A sequence and its accepted pairs."""

    name: str
    sequence: RnaSequence
    pairs: BasePairs


def read_labelled(path: Path) -> Iterator[Labelled]:
    """Read a table's id, sequence and structure. Skip rows with ambiguous bases."""
    with open_text(path) as stream:
        rows = csv.DictReader(stream, delimiter="\t")
        if not {"id", "sequence", "structure"} <= set(rows.fieldnames or ()):
            raise InputError(f"{path} needs the columns id, sequence and structure.")
        for row in rows:
            if set(row["sequence"]) <= set(BASES):
                pairs = BasePairs.from_dot_bracket(row["structure"])
                yield Labelled(row["id"], RnaSequence((row["sequence"],)), pairs)
