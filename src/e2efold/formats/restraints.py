"""A table of distance ranges, with the columns `first`, `second`, `min` and `max`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from e2efold.errors import InputError
from e2efold.formats.columns import Row, table_rows
from e2efold.formats.text import read_text
from e2efold.molecule.restraints import (
    DEFAULT_ATOM,
    MOST_RESTRAINTS,
    AtomId,
    Restraint,
)

RestraintSource: TypeAlias = str | Path | Iterable[Restraint]

COLUMNS = ("first", "second", "min", "max")
END = re.compile(r"(?:/?([^:@\s]+):)?([-+]?\d{1,9})(?:\.0*)?([A-Za-z]?)(?:@(\S+))?")
UNIT = re.compile(r"[ _]*[(\[](?:Å|Å|A|angstroms?)[)\]]|(?<=\d) ?[ÅÅ]", re.IGNORECASE)
PRIMES = str.maketrans(dict.fromkeys("*\u2019\u2032", "'"))
EMPTY = re.compile(r"(?<=[,;\t]) *(?=[,;\t] *[\d\"])")
BLANK = "_"
"""Stands for an empty cell, so that the cells after it keep their columns."""


def read_restraints(source: RestraintSource) -> tuple[Restraint, ...]:
    """From a file, or as they are given. Either way each range is checked."""
    if isinstance(source, str | Path):
        restraints = parse_restraints(read_text(source), str(source))
    else:
        restraints = tuple(source)
    if not restraints:
        raise InputError("No restraint is given.")
    if len(restraints) > MOST_RESTRAINTS:
        raise InputError(
            f"{len(restraints):,} restraints are too many: "
            f"the limit is {MOST_RESTRAINTS:,}."
        )
    for one in restraints:
        if not (0 <= one.least <= one.most and one.least < float("inf")):
            raise InputError(f"The restraint {one} needs 0 ≤ min ≤ max.")
    return restraints


def parse_restraints(text: str, source: str = "The table") -> tuple[Restraint, ...]:
    """With no header, the columns are the four of `COLUMNS`, in that order."""
    rows = list(table_rows(EMPTY.sub(BLANK, UNIT.sub("", text))))
    headers = [row for row in rows if _columns(row)]
    if headers:
        columns, width = _columns(headers[0]), len(headers[0].cells)
        rows = [r for r in rows if r.line > headers[0].line and r not in headers]
    else:
        columns, width = list(range(len(COLUMNS))), len(COLUMNS)
    if not rows:
        raise InputError(f"{source} holds no restraints.")
    return tuple(_restraint(row, columns, width, source) for row in rows)


def _columns(row: Row) -> list[int]:
    names = [cell.lower() for cell in row.cells]
    return [names.index(n) for n in COLUMNS] if set(COLUMNS) <= set(names) else []


def _restraint(row: Row, columns: list[int], width: int, source: str) -> Restraint:
    place, cells = f"{source}, line {row.line}", row.cells
    while cells[0] == BLANK and len(cells) > 1:
        cells = cells[1:]
    crowded = len(cells) > width and re.fullmatch(r"[\d.]+", cells[width])
    if len(cells) <= max(columns) or crowded:
        raise InputError(
            f"{place} has {len(cells)} cells, not {width}: a restraint is "
            "first, second, min and max, such as `A:12 A:40 0 15`."
        )
    first, second, least, most = (cells[k] for k in columns)
    return Restraint(
        _end(first, place),
        _end(second, place),
        0.0 if least == BLANK else _distance(least, place),
        _distance(most, place),
    )


def _end(cell: str, place: str) -> AtomId:
    if not (match := END.fullmatch(cell)):
        raise InputError(f"{place}: {cell!r} is not like 12, A:12 or A:12@N1.")
    chain, number, insertion, atom = match.groups()
    name = (atom or DEFAULT_ATOM).translate(PRIMES).upper()
    return AtomId(chain, int(number), insertion.upper(), name)


def _distance(cell: str, place: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise InputError(f"{place}: {cell!r} is not a distance in Å.") from None
