"""Probing files that carry their own sequences: RDAT, and RNA Framework's XML."""

import re
from collections import defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from e2efold.errors import InputError
from e2efold.formats.columns import whole_number
from e2efold.formats.probing_tables import parse_reactivity
from e2efold.molecule.sequence import RnaSequence

RDAT_LINE = re.compile(r"\W*([A-Z_]+)(?::(\d+))?(.*)")
RDAT_DATA = ("REACTIVITY", "DATA", "AREA_PEAK")
RDAT_ROW_TAGS = ("ANNOTATION_DATA", "DATA_ANNOTATION")
SHAPE_REAGENTS = ("SHAPE", "1M7", "1M6", "NMIA", "NAI", "NAI-N3", "FAI", "2A3", "BZCN")
"""As RDAT's `modifier` tag spells them."""


class Experiment(NamedTuple):
    """One row of data."""

    label: str
    letters: str
    values: np.ndarray
    """One for each letter, NaN where there is none."""


def is_rdat(text: str) -> bool:
    """Whether it starts as the RNA Mapping Database's files do."""
    return bool(re.search(r"^\W{0,3}RDAT_VERSION\s", text, re.MULTILINE))


def parse_rna_framework(
    text: str, sequence: RnaSequence, source: str
) -> tuple[np.ndarray, list[str]]:
    """The values, (L,), of the transcript that holds `sequence`, and notes."""
    try:
        root = ElementTree.fromstring(text.lstrip("\ufeff \t\r\n"))
    except ElementTree.ParseError as error:
        raise InputError(f"{source} is not well-formed XML: {error}.") from error
    experiments = []
    for transcript in root.iter("transcript"):
        label = f"transcript {transcript.get('id', '')[:40]!r}"
        letters = "".join(transcript.findtext("sequence", "").split())
        cells = "".join(transcript.findtext("reactivity", "").split()).rstrip(",")
        if cells:
            values = _values(cells.split(","), len(letters), f"{source}, {label}")
            experiments.append(Experiment(label, letters, values))
    if not experiments:
        raise InputError(f"{source} is XML, but has no RNA Framework reactivities.")
    return _choose(experiments, sequence, source)


def parse_rdat(
    text: str, sequence: RnaSequence, source: str, reagent: str
) -> tuple[np.ndarray, list[str]]:
    """The values, (L,), of the one row for this sequence and reagent, and notes."""
    head, rows = _rdat_lines(text)
    shared = _tags(head["ANNOTATION"])
    experiments, others = [], set()
    for number, cells in rows["data"].items():
        tags = shared | _tags(rows["tags"].get(number, []))
        modifier = tags.get("modifier", reagent).upper()
        if modifier not in (SHAPE_REAGENTS if reagent == "SHAPE" else (reagent,)):
            others.add(modifier[:20])
            continue
        letters = tags.get("sequence", "")
        if not letters.isalpha():
            own = rows["sequences"].get(letters or number, head["SEQUENCE"])
            letters = "".join(own)
        if tags.get("mutation", "WT").upper() != "WT" and "sequence" not in tags:
            letters = _mutated(letters, tags["mutation"], _offset(head, source))
        places = _places(head, len(letters), source)
        values = np.full(len(letters), np.nan)
        inside = places < len(letters)  # rows may be of shorter sequences
        found = _values(cells, len(places), f"{source}, row {number}")
        values[places[inside]] = found[inside]
        experiments.append(Experiment(f"row {number}", letters, values))
    if not experiments:
        held = f", only {', '.join(sorted(others))}" if others else ""
        raise InputError(f"{source} holds no {reagent} reactivities{held}.")
    return _choose(experiments, sequence, source)


def _rdat_lines(
    text: str,
) -> tuple[dict[str, list[str]], dict[str, dict[str, list[str]]]]:
    """The words of the lines about all rows; and of those about one, by its number."""
    head: dict[str, list[str]] = defaultdict(list)
    rows: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for line in text.splitlines():
        if line.startswith("#") or not (match := RDAT_LINE.match(line.strip())):
            continue
        key, number, words = match[1], match[2], match[3].split()
        if key in RDAT_DATA + RDAT_ROW_TAGS:
            if number is None and words:  # older files have no colon
                number, *words = words
            rows["data" if key in RDAT_DATA else "tags"][number] = words
        elif key == "SEQUENCE" and number:
            rows["sequences"][number] = words
        else:
            head[key] += words
    return head, rows


def _tags(words: list[str]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for key, _, value in (word.partition(":") for word in words):
        several = key == "mutation" and key in tags
        tags[key] = f"{tags[key]},{value}" if several else value
    return tags


def _offset(head: dict[str, list[str]], source: str) -> int:
    offset = whole_number("".join(head["OFFSET"]) or "0")
    if offset is None:
        raise InputError(f"{source} has an OFFSET that is not a whole number.")
    return offset


def _places(head: dict[str, list[str]], length: int, source: str) -> np.ndarray:
    """The index in the sequence of each value of a row."""
    if not head["SEQPOS"]:
        return np.arange(length)
    offset, places = _offset(head, source), []
    longest = max(length, len("".join(head["SEQUENCE"])))
    for word in head["SEQPOS"]:
        number = whole_number(word[1:] if word[0].isalpha() else word)
        if number is None or not 0 < number - offset <= longest:
            raise InputError(
                f"{source} has {word[:20]!r} in SEQPOS, which with an OFFSET of "
                f"{offset} is no position of its sequence."
            )
        places.append(number - offset - 1)
    return np.array(places)


def _mutated(letters: str, mutations: str, offset: int) -> str:
    """Apply `G12C`. A mutant that is described in another way matches no sequence."""
    changed = list(letters)
    for mutation in mutations.split(","):
        match = re.fullmatch(r"[A-Z](-?\d{1,9})([A-Z])", mutation.upper())
        if not match or not 0 < int(match[1]) - offset <= len(letters):
            return "?" * len(letters)
        changed[int(match[1]) - offset - 1] = match[2]
    return "".join(changed)


def _values(cells: list[str], count: int, where: str) -> np.ndarray:
    if len(cells) != count:
        raise InputError(f"{where} has {len(cells)} values for {count} positions.")
    return np.array([parse_reactivity(cell, where) for cell in cells])


def _choose(
    experiments: list[Experiment], sequence: RnaSequence, source: str
) -> tuple[np.ndarray, list[str]]:
    """The one experiment on this RNA, which may have been probed with flanks."""
    found = []
    for experiment in experiments:
        letters = experiment.letters.upper().replace("T", "U")
        if (start := letters.find(sequence.letters)) >= 0:
            if letters.find(sequence.letters, start + 1) >= 0:
                raise InputError(f"{source} has this sequence at several places.")
            found.append((experiment, start))
    exact = [one for one in found if len(one[0].letters) == len(sequence)]
    found = exact or found
    if not found:
        difference = _difference(experiments[0], sequence)
        raise InputError(f"{source} is about another sequence: {difference}.")
    if len(found) > 1:
        labels = ", ".join(experiment.label for experiment, _ in found[:3])
        raise InputError(
            f"{source} has {len(found)} experiments on this sequence ({labels}"
            f"{', ...' if len(found) > 3 else ''}); keep only the one to use."
        )
    (experiment, start), notes = found[0], []
    if len(experiments) > 1:
        notes.append(f"{source} has several experiments; {experiment.label} was used.")
    if not exact:
        notes.append(
            f"{source} is of a longer RNA; its positions {start + 1}-"
            f"{start + len(sequence)} were used."
        )
    return experiment.values[start : start + len(sequence)], notes


def _difference(experiment: Experiment, sequence: RnaSequence) -> str:
    letters = experiment.letters.upper().replace("T", "U")
    if len(letters) == len(sequence):
        for k, (own, wanted) in enumerate(zip(letters, sequence.letters, strict=True)):
            if own != wanted:
                return f"it has {own} at position {k + 1}, not {wanted}"
    return f"its {len(letters)} nt do not contain these {len(sequence)}"
