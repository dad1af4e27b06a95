"""Multiple alignments: A3M, aligned FASTA, Stockholm and Clustal, of any depth."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from e2efold.errors import InputError
from e2efold.formats.text import open_text, write_text
from e2efold.molecule.sequence import BASES, UNKNOWN, RnaSequence

GAP = "-"
GAP_MARKS = "-.~_"
IGNORED_MARKS = "*&\0"
"""The end of a row, a break between chains, and the end of an MMseqs2 record."""

_ANNOTATION_RECORD = re.compile(r"(ss|sa)_(pred|conf|cons|dssp)\b", re.IGNORECASE)
_CLUSTAL_TITLE = re.compile(r"CLUSTAL|.*multiple sequence alignment", re.IGNORECASE)
_STRANGER = re.compile(f"[^A-Za-z?{re.escape(GAP_MARKS)}]")
_CLEAN = str.maketrans("", "", IGNORED_MARKS)
_WITHOUT_INSERTIONS = str.maketrans("", "", ascii_lowercase + ".")
_CANONICAL = str.maketrans(
    dict.fromkeys(ascii_uppercase + ascii_lowercase + "?", UNKNOWN)
    | dict(zip(f"{BASES}T{BASES.lower()}t", f"{BASES}U" * 2, strict=True))
    | dict.fromkeys(GAP_MARKS, GAP)
)


class Row(NamedTuple):
    """One named sequence of an alignment."""

    name: str
    text: str


class _Fragment(NamedTuple):
    """One line's share of a row."""

    row: int
    name: str
    text: str
    interleaved: bool
    """Whether earlier rows may continue further down."""


def residues_of(text: str) -> str:
    """The bases of an aligned row in upper case, with U for T and N for the rest."""
    return text.translate(_CANONICAL).replace(GAP, "")


def read_alignment(
    path: str | Path, sequence: RnaSequence, depth: int = 128
) -> tuple[str, ...]:
    """The query's row, then the file's first other rows: `depth` at most in all.

    Only the query's columns are kept, so each row has its length and is made of
    A, C, G, U, N and `-`. The query may be part of a longer row among the first
    `depth`, or the whole of any later row. Rows not kept are never held in memory.
    """
    path, letters = Path(path), sequence.letters
    with open_text(path) as lines:
        rows = parse_rows(lines, path, depth)
    if not rows:
        raise InputError(f"The alignment {path} has no sequences.")
    query = _best_holder(rows, letters)
    if query is None:
        index = _search(path, letters)
        if index is None:
            raise InputError(_describe_mismatch(path, rows, letters))
        with open_text(path) as lines:
            rows = parse_rows(lines, path, depth - 1, also=index)
        query = rows[-1]
    rows.remove(query)
    texts = [row.text for row in rows]
    # Only A3M has rows of unequal length. Elsewhere, case carries no meaning here.
    if any(len(text) != len(query.text) for text in texts):
        texts = [_match_columns(path, row, query.text) for row in rows]
    start = residues_of(query.text).index(letters)
    projected = in_columns_of(query.text, texts)
    return (letters, *(row[start : start + len(letters)] for row in projected))


def write_a3m(rows: Iterable[Row], path: Path) -> None:
    """Write rows that are in the columns of the first, the query."""
    write_text(path, "".join(f">{name}\n{text}\n" for name, text in rows))


def in_columns_of(guide: str, texts: Iterable[str]) -> Iterator[str]:
    """Aligned rows, cut down to the columns in which `guide` has a residue."""
    columns = [i for i, mark in enumerate(guide) if mark not in GAP_MARKS]
    for text in texts:
        yield "".join(text[i] for i in columns).translate(_CANONICAL)


def parse_rows(
    lines: Iterable[str], path: Path, depth: int, also: int = -1
) -> list[Row]:
    """The first `depth` rows of the first alignment in `lines`, and number `also`."""
    names: dict[int, str] = {}
    pieces: dict[int, list[str]] = {}
    for index, name, text, interleaved in _fragments(lines, path):
        if index < depth or index == also:
            if names.setdefault(index, name) != name:
                raise InputError(
                    f"The blocks of {path} do not list the same sequences: "
                    f"found {name!r} in the place of {names[index]!r}."
                )
            if stranger := _STRANGER.search(text):
                raise InputError(
                    f"Row {name!r} of {path} holds {stranger[0]!r}, "
                    "which is neither a nucleotide nor a gap."
                )
            pieces.setdefault(index, []).append(text)
        elif not interleaved and index > also:
            break
    return [Row(name, "".join(pieces[index])) for index, name in names.items()]


def _fragments(lines: Iterable[str], path: Path) -> Iterator[_Fragment]:
    """The pieces of the first alignment in `lines`, whichever format it has."""
    lines = filter(str.strip, lines)
    for line in lines:
        start = line.strip()
        if start.startswith(">"):
            return _fasta_fragments(chain([line], lines))
        if re.match(r"#\s*STOCKHOLM", start, re.I) or _CLUSTAL_TITLE.match(start):
            return _block_fragments(lines, path)
        if not start.startswith(("#", ";")):
            raise InputError(
                f"{path} is not an A3M, aligned FASTA, Stockholm or Clustal file: "
                f"it starts with {start[:30]!r}."
            )
    return iter(())


def _fasta_fragments(lines: Iterable[str]) -> Iterator[_Fragment]:
    row, name, annotation = -1, "", False
    for line in map(str.strip, lines):
        if line.startswith(">"):
            name = line[1:].strip()
            annotation = bool(_ANNOTATION_RECORD.match(name))
            row += not annotation
            line = ""
        if not annotation and not line.startswith(("#", ";")):
            yield _Fragment(row, name, "".join(line.split()).translate(_CLEAN), False)


def _block_fragments(lines: Iterable[str], path: Path) -> Iterator[_Fragment]:
    """Stockholm and Clustal: a new block starts where the first name comes again."""
    row, first_name = -1, None
    for line in lines:
        name, *words = line.split()
        if name.startswith("//"):
            return
        if name.startswith("#") or not name.strip("*:."):  # markup or conservation
            continue
        if len(words) > 1 and words[-1].isdigit():  # Clustal's running count
            words.pop()
        if not words:
            raise InputError(f"The line {name[:30]!r} of {path} has no sequence.")
        row = 0 if name == first_name else row + 1
        first_name = first_name or name
        yield _Fragment(row, name, "".join(words).translate(_CLEAN), True)


def _best_holder(rows: list[Row], letters: str) -> Row | None:
    """The first of the shortest rows that hold the query."""
    holders = (row for row in rows if letters in residues_of(row.text))
    return min(holders, key=lambda row: len(residues_of(row.text)), default=None)


def _search(path: Path, letters: str) -> int | None:
    """The number of the first row that spells `letters`, at four bytes a row."""
    matched = array("i")  # how many letters each row has spelt, or -1
    with open_text(path) as lines:
        for index, _, text, _ in _fragments(lines, path):
            if index == len(matched):
                matched.append(0)
            if (start := matched[index]) >= 0:
                residues = residues_of(text)
                agrees = letters.startswith(residues, start)
                matched[index] = start + len(residues) if agrees else -1
    return matched.index(len(letters)) if len(letters) in matched else None


def _describe_mismatch(path: Path, rows: list[Row], letters: str) -> str:
    first = residues_of(rows[0].text)
    position = [a == b for a, b in zip_longest(first, letters)].index(False) + 1
    return (
        f"No row of {path} is the query: the first, {rows[0].name!r}, has "
        f"{len(first)} nt against {len(letters)} and differs at position {position}. "
        "Add the query to the alignment, or build one with `e2efold msa`."
    )


def _match_columns(path: Path, row: Row, guide: str) -> str:
    """An A3M row without its insertions, and with gaps at those of the `guide` row."""
    matches = row.text.translate(_WITHOUT_INSERTIONS)
    expected = len(guide.translate(_WITHOUT_INSERTIONS))
    if len(matches) != expected or not expected:
        raise InputError(
            f"The rows of {path} are not aligned: "
            f"{row.name!r} does not have as many columns as the query."
        )
    remaining = iter(matches)
    return "".join(
        GAP if mark.islower() or mark == "." else next(remaining) for mark in guide
    )
