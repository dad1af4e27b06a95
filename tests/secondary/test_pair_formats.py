import gzip

import numpy as np
import pytest

from e2efold.errors import InputError
from e2efold.formats.dot_bracket import dot_bracket_text
from e2efold.formats.pair_tables import bpseq_text, ct_text, table_letters
from e2efold.formats.pairs import read_pairs
from e2efold.formats.probing import read_reactivities
from e2efold.formats.sequences import read_record
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence

SEQUENCE = RnaSequence.from_string("GGCAGUAGCC&AUAC")
MARKS = "(((.[[.)))&..]]"
PAIRS = BasePairs.from_dot_bracket(MARKS)
TEXTS = {
    "dbn": dot_bracket_text("knot", SEQUENCE, PAIRS),
    "ct": ct_text("knot", SEQUENCE, PAIRS),
    "bpseq": bpseq_text(SEQUENCE, PAIRS),
}
SAVED_AS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "dna": lambda text: text.replace("U", "T").lower().encode(),
    "comment": lambda text: f"# from the bench, 2 May\n{text}".encode(),
}


def write(folder, content):
    path = folder / "input"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("kind", TEXTS)
def test_pairs_come_back_however_the_file_was_saved(tmp_path, kind, saved):
    assert read_pairs(write(tmp_path, SAVED_AS[saved](TEXTS[kind])), SEQUENCE) == PAIRS


@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
@pytest.mark.parametrize("kind", ["ct", "bpseq"])
def test_tables_from_a_spreadsheet(tmp_path, kind, separator):
    rows = ["position base partner", *TEXTS[kind].splitlines()]
    text = "\n".join(separator.join([*row.split(), ""]) for row in rows)
    assert read_pairs(write(tmp_path, text), SEQUENCE) == PAIRS


@pytest.mark.parametrize("kind", TEXTS)
def test_the_first_of_several_structures_counts(tmp_path, kind):
    assert read_pairs(write(tmp_path, TEXTS[kind] * 2), SEQUENCE) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        MARKS,
        "(((.[[.)))..]]",
        f" '{MARKS}' ",
        f"{MARKS} ( -3.20)",
        "(((.[[.\n)))..]]",
        "(((.[[.))) ..]]",
        "(((.AA.)))..aa",
        f"My favourite knot\n{SEQUENCE}\n{MARKS}",
    ],
)
def test_typed_dot_bracket(text):
    assert read_pairs(text, SEQUENCE) == PAIRS


def test_a_table_gives_its_sequence():
    assert table_letters(TEXTS["ct"] * 2) == str(SEQUENCE)
    assert table_letters(TEXTS["bpseq"]) == SEQUENCE.letters
    assert table_letters(TEXTS["dbn"]) == ""


def test_ct_marks_the_ends_of_chains():
    rows = [line.split() for line in TEXTS["ct"].splitlines()]
    assert rows[0] == ["14", "knot"]
    assert rows[10] == ["10", "C", "9", "0", "1", "10"]
    assert rows[11] == ["11", "A", "0", "12", "0", "11"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(((....)))", "ends at position 10, but the sequence has 14 nt"),
        ("(((.[[.))&)..]]", "chain ends at position 9"),
        (TEXTS["dbn"].replace("GGCA", "GGGA"), "G at position 3"),
        (TEXTS["bpseq"].replace("4 A", "4 C"), "C at position 4"),
        (TEXTS["bpseq"].replace("4 A 0\n", ""), "line 4: expected position 4"),
        (TEXTS["bpseq"].replace("4 A 0", "4 A 7"), "4 with 7, but not 7 with 4"),
        (TEXTS["bpseq"].replace("4 A 0", "4 A 4"), "position 4 with itself"),
        (TEXTS["bpseq"].replace("4 A 0", "4 A 99"), "outside 1-14"),
        (f">knot\n{SEQUENCE}\n", "no dot-bracket"),
        ("missing.ct", "Cannot read missing.ct"),
    ],
)
def test_wrong_pairs_name_the_place(text, message):
    with pytest.raises(InputError, match=message):
        read_pairs(text, SEQUENCE)


def test_real_files(data):
    samples = data / "rna2d" / "samples"
    for path in [*samples.glob("*.ct"), *samples.glob("*.bpseq")]:
        rows = [line.split() for line in path.read_text().splitlines()]
        rows = [row for row in rows if len(row) in (3, 6)]
        sequence = RnaSequence(("".join(row[1] for row in rows),))
        expected = [int(row[2 if len(row) == 3 else 4]) - 1 for row in rows]
        assert read_pairs(path, sequence).partners.tolist() == expected
    for path in samples.glob("*.dbn"):
        record = read_record(path)
        assert read_pairs(path, record.sequence) == record.pairs
        shape = read_reactivities(path.with_suffix(".shape"), record.sequence)
        assert np.isfinite(shape.values).mean() > 0.8
        assert not shape.notes
