"""Small tables with a row for each residue, as programs and spreadsheets save them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from e2efold.errors import InputError
from e2efold.formats.residues import parent_letter
from e2efold.molecule.sequence import BASES, RnaSequence

QUOTED_DECIMAL = re.compile(r'"([-+]?\d*),(\d+(?:[eE][-+]?\d+)?)"')
COMMENT = re.compile(r"#(?!N/A).*")
SPACED = re.compile(r"[^,\s] +[^,\s]")


class Row(NamedTuple):
    """The cells of one line, without the empty ones at its start."""

    line: int
    cells: list[str]


def table_rows(text: str) -> Iterator[Row]:
    """Split at tabs, semicolons, spaces or commas, skipping blanks and comments."""
    for number, raw in enumerate(text.splitlines(), 1):
        line = QUOTED_DECIMAL.sub(r"\1.\2", COMMENT.sub("", raw))
        line = line.replace('"', "").replace("\u2212", "-").strip("\ufeff").strip()
        if ";" in line or "\t" in line or SPACED.search(line):
            line = re.sub(r"(?<=\d),(?=\d)", ".", line)
        line = line.strip(",;\t ")
        if line:
            yield Row(number, re.split(r" *[,;\t] *|\s+", line))


def whole_number(cell: str) -> int | None:
    """`12` or a spreadsheet's `12.0`; None for anything else."""
    match = re.fullmatch(r"([-+]?\d{1,9})(?:\.0*)?", cell)
    return int(match[1]) if match else None


def check_letter(
    letter: str, position: int, sequence: RnaSequence, source: str
) -> None:
    """Refuse a file that is about another sequence. `position` counts from 1."""
    base = parent_letter(letter.upper().replace("T", "U")) or letter
    expected = sequence.letters[position - 1]
    if base in BASES and base != expected:
        raise InputError(
            f"{source} has {letter} at position {position}, "
            f"but the sequence has {expected}."
        )


def check_end(length: int, sequence: RnaSequence, source: str, hint: str = "") -> None:
    """Refuse input that covers fewer or more residues than the sequence has."""
    if length != len(sequence):
        raise InputError(
            f"{source} ends at position {length}, "
            f"but the sequence has {len(sequence)} nt{hint}."
        )
