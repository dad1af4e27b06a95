"""Chemical-probing reactivities: RNAstructure's .shape, ShapeMapper's .map and kin."""

import math
from pathlib import Path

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

NO_DATA_WORDS = frozenset({"", "-", "na", "n/a", "nan", "nd", "none", "null"})
NO_DATA_BELOW = -1.0
"""Programs mark missing data with -999 or -1. Other negative values are noise."""
LETTERS = frozenset("ACGUTNacgutn")
MOST_COLUMNS = 4


def read_shape(path: str | Path, sequence: RnaSequence) -> np.ndarray:
    """Reactivities, NaN where there are none, shape (L,).

    A row is a position and a reactivity, with or without the base and a standard
    error; or a reactivity alone. Positions may be left out, except the last.
    """
    source = f"The SHAPE file {path}"
    rows = list(table_rows(read_text(path)))
    first = next((k for k, row in enumerate(rows) if _is_data(row)), None)
    if first is None:
        raise InputError(f"{source} holds no reactivities.")
    rows = rows[first:]
    if all(len(row.cells) == 1 for row in rows):
        rows = [Row(n, [str(k), *cells]) for k, (n, cells) in enumerate(rows, 1)]

    values: dict[int, float] = {}
    for line, (number, *cells) in rows:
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
