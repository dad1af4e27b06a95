"""From typed or pasted text to nucleotides, guessing nothing."""

import re
import unicodedata

from e2efold.errors import InputError
from e2efold.formats.residues import parent_letter
from e2efold.molecule.sequence import BASES, CHAIN_SEPARATOR, RnaSequence

PRIME = "['`\u2018\u2019\u2032\u02b9\u00b4]"
DASH = "[-\u2010-\u2015\u2212]"
FIRST_END = re.compile(rf"^\s*([53])\s*{PRIME}\s*{DASH}*")
LAST_END = re.compile(rf"{DASH}*\s*([53])\s*{PRIME}\s*$")
LINE_NUMBER = re.compile(r"(?<!\S)\d+[.:)]?(?!\S)|^\s*\d+(?=[ACGUT]{10})", re.M | re.I)
GAP = re.compile(rf"{DASH}|[.~_]")
INVISIBLE = re.compile("[\\s\u00ad\u200b-\u200d\u2060\ufeff]")
MODIFIED = re.compile(r"[(\[](\w{1,8})[)\]]|([ΨψIi])")
"""`(5MC)` as the PDB writes it, `[m6A]` as papers do, pseudouridine or inosine."""
MODOMICS_NAME = re.compile(r"(?:[a-z]+\d+)*([ACGUΨ])m?")
AMBIGUITY_CODES = "NRYSWKMBDHVX"
AMINO_ACIDS_ONLY = "EFLPQ"
READ_AS_RNA = "T was read as U: the chain is folded as RNA, not as DNA."

PAIRS_LINE = re.compile(r"[][(){}<>.,|&:_~A-Za-z-]+")
SCORE = re.compile(r"\s+[(\[{]?\s*[-+]?\d.*$")


def clean_sequence(text: str) -> tuple[RnaSequence, tuple[str, ...]]:
    """The RNA that a text spells, and notes on whatever changed its meaning.

    Case, spaces, line numbers and 5'/3' marks pass without a note; T for U, gaps and
    modified residues pass with one. Any other letter is refused, with its position.
    """
    chains: list[str] = []
    modified: list[str] = []
    notes = []
    for part in text.split(CHAIN_SEPARATOR):
        part, backwards = _without_end_marks(part)
        part, gaps = GAP.subn("", INVISIBLE.sub("", LINE_NUMBER.sub("", part)))
        letters = _parents(part, sum(map(len, chains)), modified)
        chains.append(letters[::-1] if backwards else letters)
        if "T" in MODIFIED.sub("", part).upper():
            notes.append(READ_AS_RNA)
        if gaps:
            notes.append("Alignment gaps were removed from the sequence.")
        if backwards:
            notes.append("A chain that was written 3' to 5' was reversed.")
    _check_letters("".join(chains))
    if modified:
        notes.append(modified_note(modified))
    return RnaSequence(tuple(chains)), tuple(dict.fromkeys(notes))


def modified_note(residues: list[str]) -> str:
    """Tell which residues count as their parent base."""
    more = f" and {len(residues) - 20} more" if len(residues) > 20 else ""
    return f"Modified residues count as their parent: {', '.join(residues[:20])}{more}."


def is_pairs_line(line: str) -> bool:
    """Whether a line is dot-bracket, with or without a score after it."""
    marks = without_score(line)
    if not PAIRS_LINE.fullmatch(marks):
        return False
    if not marks.strip("." + CHAIN_SEPARATOR):
        return "." in marks
    marks = marks.replace("x", ".")  # keeps a base unpaired
    if not marks.strip("." + CHAIN_SEPARATOR):
        return True
    letters = sum(map(str.isalpha, marks))
    return letters < len(marks) / 2 and any(
        bracket in MODIFIED.sub("", marks) for bracket in "()[]{}<>"
    )


def without_score(line: str) -> str:
    """The marks of a dot-bracket line such as `((...)) ( -1.20)`."""
    return "".join(SCORE.sub("", line[:100_000]).split())


def _without_end_marks(text: str) -> tuple[str, bool]:
    """Strip 5'- and -3', and tell whether they are the other way round."""
    first, last = FIRST_END.search(text), LAST_END.search(text.rstrip()[-20:])
    if last:
        text = text.rstrip()[: -len(last[0])]
    backwards = bool((first and first[1] == "3") or (last and last[1] == "5"))
    if first and last and first[1] == last[1]:
        raise InputError(f"Both ends of the sequence are marked {first[1]}'.")
    return FIRST_END.sub("", text), backwards


def _parents(text: str, offset: int, modified: list[str]) -> str:
    """Upper-case letters, with each modified residue replaced and listed."""
    letters, end = "", 0
    for match in MODIFIED.finditer(text):
        name = match[1] or match[2]
        if parent := _parent(name):
            letters += text[end : match.start()] + parent
            end = match.end()
            modified.append(f"{name} {offset + len(letters)} as {parent}")
    letters = unicodedata.normalize("NFKC", letters + text[end:])
    return letters.translate(str.maketrans("acgutT", "ACGUUU"))


def _parent(name: str) -> str | None:
    if match := MODOMICS_NAME.fullmatch(name.replace("ψ", "Ψ")):
        return match[1].replace("Ψ", "U")
    parent = parent_letter(name.upper()) if name.isascii() else None
    return parent if parent and parent in BASES else None


def _check_letters(letters: str) -> None:
    stranger = re.search(f"[^{BASES}]", letters)
    if stranger is None:
        return
    where = f"{stranger[0]!r} at position {stranger.start() + 1}"
    protein = sum(map(letters.upper().count, AMINO_ACIDS_ONLY))
    if letters.isalpha() and protein >= max(2, len(letters) / 10):
        raise InputError(f"{where} is not a nucleotide: this looks like a protein.")
    if stranger[0].upper() in AMBIGUITY_CODES:
        raise InputError(f"{where} is not one nucleotide; write A, C, G or U there.")
    raise InputError(f"{where} is not a nucleotide.")
