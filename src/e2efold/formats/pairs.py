"""Base pairs and folding constraints from a user: typed, or in any known file."""

import re
from pathlib import Path

from e2efold.formats.dot_bracket import parse_marks
from e2efold.formats.pair_tables import parse_pair_table, split_tables, table_letters
from e2efold.formats.text import is_file, read_text
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

FILE_NAME = re.compile(r"[^\n]*[/\\][^\n]*|[^\n.]*\w\.(?!x+$)[a-z]{2,5}(\.gz)?", re.I)


def read_pairs(source: str | Path, sequence: RnaSequence) -> BasePairs:
    """Read dot-bracket, CT or BPSEQ, and check that it is about `sequence`."""
    return BasePairs.from_dot_bracket(read_marks(source, sequence, "The structure"))


def read_marks(source: str | Path, sequence: RnaSequence, role: str) -> str:
    """One dot-bracket character a residue. Messages call typed text by its `role`."""
    if isinstance(source, Path) or is_file(source) or FILE_NAME.fullmatch(source):
        text, role = read_text(source), str(source)
    else:
        text = source
    tables = [table for _, table in split_tables(text)]
    own = (t for t in tables if _letters(t, role) == sequence.letters)
    table = parse_pair_table(next(own, text) if tables[1:] else text, sequence, role)
    return table.dot_bracket() if table else parse_marks(text, sequence, role)


def _letters(table: str, role: str) -> str:
    return table_letters(table, role).upper().replace("T", "U").replace("&", "")
