import gzip

import numpy as np
import pytest

from e2efold.errors import InputError
from e2efold.formats.dot_bracket import dot_bracket_text
from e2efold.formats.pair_tables import bpseq_text, ct_text, table_letters
from e2efold.formats.pairs import read_pairs
from e2efold.formats.sequences import read_record
from e2efold.formats.shape import read_shape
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
SHORT = RnaSequence(("GACU",))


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


@pytest.mark.parametrize(
    "text",
    [
        "1 0.5\n2 -999\n3 -0.1\n4 1.25\n",
        "1\t0.5\r\n3\t0\r\n4\t1.25",
        "4 1.25\n3 0\n2 NaN\n1 5e-1\n",
        "1 G 0.5\n2 A\n3 C 0\n4 T 1.25\n",
        "1\t0.5\t0.1\tG\n2\t-999\t0\tA\n3\t0\t0.2\tC\n4\t1.25\t0.1\tU\n",
        "Run of 2 May\n\nposition,reactivity\n1,0.5\n2,\n3,0\n4,1.25\n,\n",
        "Nr;Wert\n1;0,5\n2;#N/A\n3;0\n4;1,25\n",
        '"1","0,5"\n"2","NA"\n"3","0"\n"4","1,25"\n',
        "1 0,5\n2 \u2212999\n3 0\n4 1,25\n",
        "0.5\n-999\n0\n1.25\n",
        "0.5\n#N/A\n0\n1.25\n",
        "0.5, nan, 0, 1.25",
        "reactivity,position\n0.5,1\n-999,2\n0,3\n1.25,4\n",
        '"","pos","SHAPE"\n"1",1,0.5\n"2",2,NA\n"3",3,0\n"4",4,1.25\n',
        "Nucleotide\tSequence\tDepth\tRate\tNorm_profile\n1\tG\t900\t0.1\t0.5\n"
        "2\tA\t9\t0\tnan\n3\tC\t800\t0\t0\n4\tU\t700\t0.2\t1.25\n",
        "nucleotide reactivity\nG 0.5\nA -1\nC 0\nU 1.25\n",
        "G 0.5\nA -1\nC 0\nU 1.25\n",
    ],
)
def test_reactivities_in_their_usual_forms(tmp_path, text):
    found = read_shape(write(tmp_path, text), SHORT)
    np.testing.assert_array_equal(found, [0.5, np.nan, 0, 1.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0.5\n2 0.1\n3 0\n", "ends at position 3, but the sequence has 4 nt"),
        ("1 0.5\n5 0.1\n", "line 2: position 5 is outside"),
        ("0 0.5\n1 0.1\n2 0\n3 0\n", "position 0 is outside"),
        ("1 0.5\n1 0.1\n4 0\n", "position 1 is given twice"),
        ("1 0.5\n2 high\n4 0\n", "position 2: 'high' is not a reactivity"),
        ("1 G 0.5\n2 U 0\n4 U 0\n", "U at position 2, but the sequence has A"),
        ("1 0.5\n4 inf\n", "position 4 is infinite"),
        ("1 G 12 3000 0.5\n", "keep only the position and one reactivity"),
        ("1 G\n2 A\n3 C\n4 U\n", "holds no reactivities"),
        ("position reactivity\n", "holds no reactivities"),
    ],
)
def test_wrong_reactivities_name_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_shape(write(tmp_path, text), SHORT)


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
        shape = read_shape(path.with_suffix(".shape"), record.sequence)
        assert np.isfinite(shape).mean() > 0.8
