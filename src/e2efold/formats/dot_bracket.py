"""Dot-bracket notation: typed, or in a file under a name and a sequence."""

import re
from contextlib import suppress
from itertools import cycle

from e2efold.errors import InputError
from e2efold.formats.columns import check_end, check_letter
from e2efold.formats.entries import read_entries
from e2efold.formats.letters import clean_sequence, without_score
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import CHAIN_SEPARATOR, RnaSequence

HEADER = re.compile(r">(?![][(){}<>.&x]+$)")
"""A wrapped structure's line may start with a closing bracket too."""
MARKS = re.compile(r"[][(){}<>.|]|^[xX&]+$")
MODIFIED_RESIDUE = re.compile(r"[(\[]\w*\d\w*[)\]]|\(PSU\)")


def dot_bracket_text(name: str, sequence: RnaSequence, pairs: BasePairs) -> str:
    """Three lines, as RNAfold writes them."""
    return f">{name}\n{sequence}\n{sequence.split(pairs.dot_bracket())}\n"


def split_marks(marks: str) -> tuple[BasePairs, tuple[int, ...]]:
    """The pairs, and the bases that `x` keeps unpaired."""
    if "W" in marks:  # so knotted that X and x are brackets
        return BasePairs.from_dot_bracket(marks), ()
    unpaired = tuple(k for k, mark in enumerate(marks) if mark in "xX")
    return BasePairs.from_dot_bracket(re.sub("[xX]", ".", marks)), unpaired


def parse_marks(text: str, sequence: RnaSequence, source: str) -> str:
    """The first structure of `sequence` in a text, one character a residue."""
    letters, marks = [], ""
    for raw in _own_lines(text.replace("\u2026", "...").splitlines(), sequence):
        line = raw.strip("\ufeff").strip().strip("\"'").strip()
        if not line or line.startswith(("#", ";")):
            continue
        if HEADER.match(line):
            if marks:
                break
        elif not marks and not MARKS.search(MODIFIED_RESIDUE.sub("", line)):
            letters.append(line)
        elif len(marks.replace(CHAIN_SEPARATOR, "")) < len(sequence):
            marks += without_score(line)
    if not marks:
        raise InputError(f"{source} holds no dot-bracket structure.")
    _check_sequence(letters, sequence, source)
    plain = marks.replace(CHAIN_SEPARATOR, "")
    check_end(len(plain), sequence, source)
    if plain != marks and marks != (expected := sequence.split(plain)):
        differs = (k for k, mark in enumerate(marks) if mark != expected[k : k + 1])
        position = len(marks[: next(differs)].replace(CHAIN_SEPARATOR, ""))
        raise InputError(
            f"{source} and the sequence disagree on whether a chain ends "
            f"at position {position}."
        )
    return plain


def _own_lines(lines: list[str], sequence: RnaSequence) -> list[str]:
    """Of several records, this sequence's, or those of its strands in their order."""
    if sum(bool(HEADER.match(line.lstrip("\ufeff"))) for line in lines) < 2:
        return lines
    found: dict[str, list[str]] = {}
    for entry in read_entries(lines, len(sequence)):
        with suppress(InputError):
            letters = clean_sequence("\n".join(entry.letters))[0].letters
            found.setdefault(letters, []).append(entry.structure(len(letters)))
    for parts in ((sequence.letters,), sequence.chains):
        if all(found.get(part, [""])[0] for part in parts):
            unused = {part: cycle(found[part]) for part in parts}
            return ["".join(next(unused[part]) for part in parts)]
    return lines


def _check_sequence(lines: list[str], sequence: RnaSequence, source: str) -> None:
    """Compare the sequence above the structure, if any. Other lines are titles."""
    letters = ""
    for line in lines:
        try:
            letters += clean_sequence(line.replace(CHAIN_SEPARATOR, ""))[0].letters
        except InputError:
            return
    for position, letter in enumerate(letters[: len(sequence)], 1):
        check_letter(letter, position, sequence, source)
