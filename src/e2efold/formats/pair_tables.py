"""CT and BPSEQ: base pairs as a table with a row for each residue."""

from e2efold.errors import InputError
from e2efold.formats.columns import check_end, check_letter, table_rows, whole_number
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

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
    letters: list[str] = []
    partners: list[int] = []
    for line, row in table_rows(text):
        cells = [cell for cell in row if cell]
        if not _is_residue(cells):
            continue
        position = whole_number(cells[0])
        if position == 1 and partners:
            break
        if position != len(partners) + 1:
            raise InputError(
                f"{source}, line {line}: expected position {len(partners) + 1}, "
                f"but found {position}."
            )
        letters.append(cells[1])
        partners.append(whole_number(cells[PARTNER_COLUMN[len(cells)]]) or 0)
    if not partners:
        return None
    check_end(len(partners), sequence, source)
    for position, letter in enumerate(letters, 1):
        check_letter(letter, position, sequence, source)
    return _mutual_pairs(partners, source)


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
