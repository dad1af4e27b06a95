"""CT and BPSEQ: base pairs as a table with a row for each residue."""

from collections.abc import Iterator
from itertools import pairwise

from e2efold.errors import InputError
from e2efold.formats.columns import check_end, check_letter, table_rows, whole_number
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import CHAIN_SEPARATOR, RnaSequence

PARTNER_COLUMN = {3: 2, 5: 4, 6: 4}
"""By the number of columns: BPSEQ, then CT without and with its last one."""


def ct_text(name: str, sequence: RnaSequence, pairs: BasePairs) -> str:
    """Zuker's connectivity table. A neighbour of 0 marks the end of a chain."""
    linked = [False, *sequence.linked, False]
    lines = [f"{len(sequence):5d}  {name}"]
    for k, letter, partner in _rows(sequence, pairs):
        before, after = (k - 1) * linked[k - 1], (k + 1) * linked[k]
        lines.append(f"{k:5d} {letter} {before:7d} {after:4d} {partner:4d} {k:4d}")
    return "\n".join(lines) + "\n"


def bpseq_text(sequence: RnaSequence, pairs: BasePairs) -> str:
    """The Comparative RNA Web's format, which has no mark for the end of a chain."""
    return "".join("{} {} {}\n".format(*row) for row in _rows(sequence, pairs))


def parse_pair_table(text: str, sequence: RnaSequence, source: str) -> BasePairs | None:
    """The first structure of a CT or BPSEQ text, or None if the text is neither."""
    residues = list(_first_structure(text, source))
    if not residues:
        return None
    check_end(len(residues), sequence, source)
    for position, cells in enumerate(residues, 1):
        check_letter(cells[1], position, sequence, source)
    partners = (cells[PARTNER_COLUMN[len(cells)]] for cells in residues)
    return _mutual_pairs([whole_number(cell) or 0 for cell in partners], source)


def table_letters(text: str, source: str = "The table") -> str:
    """The first structure's letters, with `&` where a CT ends a chain; "" if none."""
    letters = ""
    for cells in _first_structure(text, source):
        starts_chain = len(cells) > 3 and whole_number(cells[2]) == 0
        if letters and starts_chain:
            letters += CHAIN_SEPARATOR
        letters += cells[1] if len(cells[1]) == 1 else f"({cells[1]})"
    return letters


def split_tables(text: str) -> list[tuple[str, str]]:
    """The title and the text of each structure. A title is "" if there is none."""
    lines, titles, title = text.splitlines(), [], ""
    starts: list[int] = []
    for line, row in table_rows(text):
        cells = [cell for cell in row if cell]
        if not _is_residue(cells):
            title = cells[-1] if cells[1:] else ""
            continue
        if whole_number(cells[0]) == 1:
            starts.append(line - 1 if starts else 0)
            titles.append(title)
        title = ""
    spans = pairwise([*(starts or [0]), len(lines)])
    texts = ["\n".join(lines[start:end]) for start, end in spans]
    return list(zip(titles or [""], texts, strict=True))


def _first_structure(text: str, source: str) -> Iterator[list[str]]:
    """The cells of each residue's row."""
    count = 0
    for line, row in table_rows(text):
        cells = [cell for cell in row if cell]
        if not _is_residue(cells):
            continue
        position = whole_number(cells[0])
        if position == 1 and count:
            return
        count += 1
        if position != count:
            raise InputError(
                f"{source}, line {line}: expected position {count}, not {position}."
            )
        yield cells


def _rows(sequence: RnaSequence, pairs: BasePairs) -> list[tuple[int, str, int]]:
    positions = range(1, len(sequence) + 1)
    return list(zip(positions, sequence.letters, pairs.partners + 1, strict=True))


def _is_residue(cells: list[str]) -> bool:
    numbers = [whole_number(cell) is not None for cell in cells]
    return len(cells) in PARTNER_COLUMN and not numbers.pop(1) and all(numbers)


def _mutual_pairs(partners: list[int], source: str) -> BasePairs:
    pairs = [(k, partner) for k, partner in enumerate(partners, 1) if partner]
    for k, partner in pairs:
        claim = f"{source} pairs position {k} with"
        if partner == k:
            raise InputError(f"{claim} itself.")
        if not 1 <= partner <= len(partners):
            raise InputError(f"{claim} {partner}, which is outside 1-{len(partners)}.")
        if partners[partner - 1] != k:
            raise InputError(f"{claim} {partner}, but not {partner} with {k}.")
    return BasePairs.from_pairs(len(partners), ((i - 1, j - 1) for i, j in pairs))
