"""The records of FASTA and dot-bracket text, before their letters are read."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from e2efold.formats.letters import is_pairs_line, without_score
from e2efold.molecule.sequence import CHAIN_SEPARATOR

COMMENT = re.compile(r"[;#]|//$|ORIGIN$|frequency of mfe")
STRAND_NAME = re.compile(r"strand[_ ]?\w*|.*\[chain\].*", re.IGNORECASE)
MOST_STRANDS = 64
"""How far to look for the record that closes another's brackets."""


@dataclass
class Entry:
    """The lines of one record."""

    header: str | None
    letters: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    length: int = 0
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return next(iter((self.header or "").split()), "")

    def ends_in_gaps(self) -> bool:
        """Whether lines of dots are an alignment's gaps rather than a structure."""
        marks = "".join(self.marks)
        return not marks.strip(".") and len(marks) != self.length

    def structure(self, length: int | None = None) -> str:
        """The first dot-bracket under the sequence, on one line or wrapped."""
        marks, length = "", length or self.length
        for line in self.marks:
            if len(marks) < length:
                marks += line.replace(CHAIN_SEPARATOR, "")
        return marks


def read_entries(lines: Iterable[str], limit: int) -> Iterator[Entry]:
    """Stream the records. Letters past `limit` are only counted."""
    return _with_strands_joined(_without_dssr_chains(_entries(lines, limit)))


def _entries(lines: Iterable[str], limit: int) -> Iterator[Entry]:
    entry = None
    for raw in lines:
        if entry and entry.length > limit and raw.rstrip().isalpha():
            entry.length += len(raw.rstrip())  # a genome goes by quickly
            continue
        line = _without_cell_marks(raw)
        if not line or COMMENT.match(line):
            continue
        if line.startswith(">"):
            yield from [entry] if entry else []
            entry = Entry(line[1:].strip())
        elif entry and is_pairs_line(line):
            entry.marks.append(without_score(line))
        else:
            if entry and entry.ends_in_gaps():
                entry.marks.clear()
            if entry is None or entry.marks:
                yield from [entry] if entry else []
                entry = Entry(None)
            entry.length += sum(map(line.upper().count, "ACGUTN"))
            if entry.length <= limit:
                entry.letters.append(line)
    yield from [entry] if entry else []


def _without_cell_marks(line: str) -> str:
    """Undo what a spreadsheet adds: quotes, and separators before empty cells."""
    line = line.replace("\ufeff", "").strip().rstrip(",;")
    return line.strip('"').strip() if line.startswith('"') else line


def _without_dssr_chains(entries: Iterable[Entry]) -> Iterator[Entry]:
    """DSSR writes a structure whole, and then each of its chains again."""
    whole = None
    for entry in entries:
        header = entry.header or ""
        if whole and "[chain]" in header and entry.name.startswith(f"{whole}-"):
            continue
        whole = entry.name if "[whole]" in header else None
        yield entry


def _with_strands_joined(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Records that close one another's brackets are the strands of one complex."""
    waiting: deque[Entry] = deque()
    while first := (waiting.popleft() if waiting else next(entries, None)):
        marks, taken = first.structure(), 0
        while _is_open(marks) and taken < MOST_STRANDS:
            if taken == len(waiting):
                if (following := next(entries, None)) is None:
                    break
                waiting.append(following)
            if len(more := waiting[taken].structure()) != waiting[taken].length:
                break
            marks, taken = marks + more, taken + 1
        if (
            taken
            and not any(_surplus(marks))
            and len(first.structure()) == first.length
        ):
            first = _joined([first, *(waiting.popleft() for _ in range(taken))], marks)
        yield first


def _surplus(marks: str) -> list[int]:
    return [marks.count(a) - marks.count(b) for a, b in ("()", "[]", "{}", "<>")]


def _is_open(marks: str) -> bool:
    return min(_surplus(marks)) >= 0 and any(_surplus(marks))


def _joined(strands: list[Entry], marks: str) -> Entry:
    names = [strand.name for strand in strands]
    note = (
        f"The records {', '.join(names)} close one another's brackets, so they are the "
        "strands of one complex."
    )
    letters = CHAIN_SEPARATOR.join("\n".join(strand.letters) for strand in strands)
    header = "" if STRAND_NAME.fullmatch(names[0]) else names[0]
    return Entry(header, [letters], [marks], len(marks), (note,))
