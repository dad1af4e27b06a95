"""Sequences as people type or save them, and the records of an input."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from e2efold.errors import InputError
from e2efold.formats.dot_bracket import split_marks
from e2efold.formats.entries import Entry, read_entries
from e2efold.formats.letters import GAP, clean_sequence
from e2efold.formats.pair_tables import parse_pair_table, split_tables, table_letters
from e2efold.formats.strands import Strands, read_strands
from e2efold.formats.structures import STRUCTURE_SUFFIXES, is_structure_text
from e2efold.formats.text import (
    STANDARD_INPUT,
    file_stem,
    file_suffix,
    is_file,
    open_text,
)
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import CHAIN_SEPARATOR, MAX_LENGTH_2D, RnaSequence
from e2efold.molecule.structure import ResidueId

DEFAULT_NAME = "rna"
FIRST_STRUCTURE = "The sequence has several structures; the first is used."
LONGEST_PLAIN_DIMER = 40
"""Identical strands of more nt than this are likelier to be copies than a dimer."""
FILE_NAME = re.compile(r"[^\n]*([/\\][^\n]*|\.ct|\.(?![acgut\d]+$)\w+)", re.IGNORECASE)
TABLE_ROW = re.compile(r"\A[^>]*^ *1[ \t]+[A-Z]([ \t]+\d+)+$", re.I | re.MULTILINE)


@dataclass(frozen=True)
class Record:
    """One job: an RNA of one or more chains."""

    name: str
    sequence: RnaSequence
    pairs: BasePairs | None = None
    """From a dot-bracket line under the sequence."""
    residue_ids: tuple[ResidueId, ...] | None = None
    """The source's own chain names and numbers, if it is a structure."""
    notes: tuple[str, ...] = ()
    """How the input was interpreted, where the user should know."""
    description: str = ""
    """The rest of the FASTA header."""
    unpaired: tuple[int, ...] = ()
    """The bases that its dot-bracket line marks `x`."""


@dataclass(frozen=True)
class BadRecord:
    """A record that cannot be read. It does not stop the ones after it."""

    name: str
    problem: str


def parse_sequence(text: str) -> RnaSequence:
    """Read one typed sequence, with `&` between chains. See `clean_sequence`."""
    return clean_sequence(text)[0]


def check_length(length: int, limit: int) -> None:
    """Refuse an RNA that is past a limit."""
    if length > limit:
        raise InputError(f"The sequence has {length:,} nt; the limit is {limit:,}.")


def read_record(
    source: str | Path,
    selection: str | None = None,
    *,
    limit: int = MAX_LENGTH_2D,
    with_pairs: bool = True,
) -> Record:
    """The only record of an input. See `read_records`."""
    records = read_records(source, selection, limit=limit, with_pairs=with_pairs)
    record, *others = islice(records, 2)
    if others:
        raise InputError(
            f"The input holds several RNAs ({record.name}, {others[0].name}); "
            "pick one, or run them all in the shell, with a folder as the output."
        )
    if isinstance(record, BadRecord):
        raise InputError(record.problem)
    return record


def read_records(
    source: str | Path,
    selection: str | None = None,
    *,
    limit: int = MAX_LENGTH_2D,
    with_pairs: bool = True,
) -> Iterator[Record | BadRecord]:
    """Stream at least one record from a sequence, FASTA text, a file or `-`.

    `selection` picks chains and residues of a structure, `limit` is the greatest
    length, and without `with_pairs` dot-bracket lines are passed over.
    """
    reader = _Reader(selection, limit, with_pairs)
    if isinstance(source, str) and not _names_file(source):
        yield from reader.read(iter(source.splitlines(True)), None)
    else:
        with open_text(source) as lines:
            yield from reader.read(lines, str(source))


def strands_record(name: str, strands: Strands, limit: int) -> Record | BadRecord:
    """The job of folding what a structure holds."""
    try:
        check_length(len(strands.structure), limit)
        strands.check_known()
    except InputError as error:
        return BadRecord(name, str(error))
    structure = strands.structure
    return Record(name, structure.sequence, None, structure.residue_ids, strands.notes)


def _names_file(text: str) -> bool:
    if text.lstrip().startswith(">"):
        return False
    return text == STANDARD_INPUT or is_file(text) or bool(FILE_NAME.fullmatch(text))


@dataclass(frozen=True)
class _Reader:
    selection: str | None
    limit: int
    with_pairs: bool

    def read(
        self, lines: Iterator[str], path: str | None
    ) -> Iterator[Record | BadRecord]:
        name = DEFAULT_NAME if path in (None, STANDARD_INPUT) else file_stem(path or "")
        source = "The input" if path in (None, STANDARD_INPUT) else str(path)
        head = "".join(islice(lines, 20))
        if "\0" in head:
            raise InputError(f"{source} is not plain text; save it as FASTA.")
        if head.startswith(("# STOCKHOLM", "CLUSTAL")):
            raise InputError(
                f"{source} is an alignment: give it as the msa, beside one sequence."
            )
        if file_suffix(source) in STRUCTURE_SUFFIXES or is_structure_text(head):
            groups = read_strands(head + "".join(lines), self.selection, source)
            for strands in groups:
                label = name if len(groups) == 1 else f"{name}_{strands.chains}"
                yield strands_record(label, strands, self.limit)
            return
        if self.selection:
            raise InputError("Only a structure file has chains to choose from.")
        if file_suffix(source) in (".ct", ".bpseq") or TABLE_ROW.search(head):
            yield from self._table_records(head + "".join(lines), name, source)
            return
        empty = True
        for entry in read_entries(chain(head.split("\n"), lines), self.limit):
            empty = False
            yield self._record(entry, name)
        if empty:
            raise InputError(f"{source} is empty: it holds no sequence.")

    def _table_records(
        self, text: str, name: str, source: str
    ) -> Iterator[Record | BadRecord]:
        """Each RNA of a CT or BPSEQ file, with the first of its structures."""
        by_letters: dict[str, list[tuple[str, str]]] = {}
        for title, table in split_tables(text):
            by_letters.setdefault(table_letters(table, source), []).append(
                (title, table)
            )
        for letters, ((title, table), *others) in by_letters.items():
            label = title if title and len(by_letters) > 1 else name
            record = self._record(Entry(label, [letters]), name)
            if isinstance(record, Record) and self.with_pairs:
                pairs = parse_pair_table(table, record.sequence, source)
                notes = record.notes + (FIRST_STRUCTURE,) * bool(others)
                record = replace(record, pairs=pairs, notes=notes)
            yield record

    def _record(self, entry: Entry, default_name: str) -> Record | BadRecord:
        name, *description = (entry.header or default_name).split(maxsplit=1)
        try:
            check_length(entry.length, self.limit)
            sequence, notes = clean_sequence("\n".join(entry.letters))
            check_length(len(sequence), self.limit)
            if entry.header is None:
                notes += _wrapping_notes(entry.letters)
            marks = _marks(entry, sequence) if self.with_pairs else None
            pairs, unpaired = split_marks(marks) if marks else (None, ())
        except InputError as error:
            return BadRecord(name, str(error))
        if marks and len("".join(entry.marks)) >= 2 * len(marks):
            notes += (FIRST_STRUCTURE,)
        notes = entry.notes + notes + _twin_notes(sequence)
        return Record(
            name, sequence, pairs, None, notes, "".join(description), unpaired
        )


def _wrapping_notes(lines: list[str]) -> tuple[str, ...]:
    """With no header, several lines are one RNA only if they are wrapped evenly."""
    *widths, last = (sum(map(str.isalpha, line)) for line in lines)
    if not widths or CHAIN_SEPARATOR in "".join(lines):
        return ()
    advice = "start each RNA with a >name line"
    if min(widths) < 0.9 * max(*widths, last) and not any(map(GAP.search, lines)):
        raise InputError(
            f"With no header, {len(lines)} lines of unequal length may be one RNA or "
            f"several; {advice}."
        )
    return (
        f"{len(lines)} lines with no header were read as one RNA; if they are several, "
        f"{advice}.",
    )


def _twin_notes(sequence: RnaSequence) -> tuple[str, ...]:
    long = [chain for chain in sequence.chains if len(chain) > LONGEST_PLAIN_DIMER]
    if len(set(long)) == len(long):
        return ()
    return (
        "Identical strands joined by & are folded into one complex; "
        "if they are separate copies, give the sequence once.",
    )


def _marks(entry: Entry, sequence: RnaSequence) -> str | None:
    """The first structure under a sequence."""
    marks = entry.structure(len(sequence))
    if len(marks) == len(sequence):
        return marks
    if not marks or (not marks.strip(".") and "." in "".join(entry.letters)):
        return None  # such dots are an alignment's trailing gaps
    raise InputError(
        f"The dot-bracket line has {len(marks)} characters, "
        f"but the sequence has {len(sequence)} nt."
    )
