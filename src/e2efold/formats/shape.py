"""Chemical-probing reactivities: RNAstructure's .shape, ShapeMapper's .map and kin."""

import math
from pathlib import Path
from statistics import median_high

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.columns import (
    Row,
    check_end,
    check_letter,
    table_rows,
    whole_number,
)
from e2efold.formats.text import read_text
from e2efold.molecule.sequence import RnaSequence

NO_DATA_WORDS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nd", "none", "null"})
NO_DATA_BELOW = -1.0
"""Programs mark missing data with -999 or -1. Other negative values are noise."""
LETTERS = frozenset("ACGUTNacgutn")
MOST_COLUMNS = 4
POSITION_NAMES = ("position", "pos", "nt", "nucleotide")
REACTIVITY_NAMES = ("norm_profile", "reactivity", "shape", "reactivity_profile")


def read_shape(path: str | Path, sequence: RnaSequence) -> np.ndarray:
    """Reactivities, NaN where there are none, shape (L,).

    A row is a position and a reactivity, with or without the base and a standard
    error. Rows may be left out, except the last. A list with no positions also does.
    """
    source = f"The SHAPE file {path}"
    rows = list(table_rows(read_text(path)))
    first = next((k for k, row in enumerate(rows) if _is_data(row)), len(rows))
    body = _named_columns(rows[:first], rows[first:]) or _numbered(rows[first:])

    values: dict[int, float] = {}
    for line, (number, *cells) in body:
        where = f"{source}, line {line}"
        position = _position(number, where, sequence)
        if position in values:
            raise InputError(f"{where}: position {position} is given twice.")
        if len(cells) >= MOST_COLUMNS:
            raise InputError(f"{where}: keep only the position and one reactivity.")
        for letter in LETTERS.intersection(cells):
            check_letter(letter, position, sequence, source)
        text = next((cell for cell in cells if cell not in LETTERS), "")
        values[position] = _reactivity(text, f"{where}, position {position}")
    if not any(value > NO_DATA_BELOW for value in values.values()):
        raise InputError(f"{source} holds no reactivities.")
    check_end(max(values), sequence, source, "; write -999 where there are no data")
    column = [values.get(k + 1, math.nan) for k in range(len(sequence))]
    return check_shape(np.array(column), sequence)


def check_shape(values: np.ndarray, sequence: RnaSequence) -> np.ndarray:
    """Give reactivities from any source the meaning that `read_shape` does."""
    values = np.asarray(values, dtype=float)
    if values.ndim != 1:
        raise InputError("SHAPE data must be one reactivity a residue.")
    check_end(len(values), sequence, "The list of SHAPE reactivities")
    if len(infinite := np.flatnonzero(np.isposinf(values))):
        raise InputError(f"The reactivity at position {infinite[0] + 1} is infinite.")
    return np.where(values > NO_DATA_BELOW, np.maximum(values, 0), np.nan)


def _is_data(row: Row) -> bool:
    """Whether titles and column names are over."""
    words = [
        c for c in row.cells if c not in LETTERS and c.lower() not in NO_DATA_WORDS
    ]
    if not words:
        return row.cells[0].lower() in NO_DATA_WORDS
    return _number(words[0]) is not None


def _named_columns(headers: list[Row], rows: list[Row]) -> list[Row]:
    """Pick the position, any base and the reactivity, if a header names them."""
    names = [cell.lower() for cell in headers[-1].cells] if headers else []
    value = next((names.index(n) for n in REACTIVITY_NAMES if n in names), None)
    position = next((names.index(n) for n in POSITION_NAMES if n in names), None)
    if value is None or position is None or not rows:
        return []
    unnamed = median_high(len(row.cells) for row in rows) - len(names)
    if unnamed > 1 or any(cell in LETTERS for cell in rows[0].cells[position:][:1]):
        return []
    picked = []
    for line, row in rows:
        cells = row[max(unnamed, 0) :] + [""] * len(names)  # R and pandas number rows
        letters = sorted(LETTERS.intersection(cells))
        picked.append(Row(line, [cells[position], *letters[:1], cells[value]]))
    return picked


def _numbered(rows: list[Row]) -> list[Row]:
    """Give positions to a bare list of reactivities, across or down."""
    if len(rows) == 1 and len(rows[0].cells) > 3 and LETTERS.isdisjoint(rows[0].cells):
        rows = [Row(rows[0].line, [cell]) for cell in rows[0].cells]
    if all(len(cells) == 1 or cells[0] in LETTERS for _, cells in rows):
        return [Row(line, [str(k), *cells]) for k, (line, cells) in enumerate(rows, 1)]
    return rows


def _position(cell: str, where: str, sequence: RnaSequence) -> int:
    position = whole_number(cell)
    if position is None:
        raise InputError(f"{where}: {cell[:20]!r} is not a position.")
    if not 1 <= position <= len(sequence):
        raise InputError(
            f"{where}: position {position} is outside the sequence (1-{len(sequence)})."
        )
    return position


def _reactivity(cell: str, where: str) -> float:
    value = math.nan if cell.lower() in NO_DATA_WORDS else _number(cell)
    if value is None:
        raise InputError(f"{where}: {cell[:20]!r} is not a reactivity.")
    return value


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None
