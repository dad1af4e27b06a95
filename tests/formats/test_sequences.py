import gzip
import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2efold.errors import InputError
from e2efold.formats.pair_tables import bpseq_text, ct_text
from e2efold.formats.sequences import (
    BadRecord,
    parse_sequence,
    read_record,
    read_records,
)

RNA = "GGCAGCCAGACUUCGGUCUGGCUGCC"
PAIRS = "(((((((((((....)))))))))))"


@pytest.mark.parametrize(
    "text",
    [
        RNA.lower(),
        RNA.replace("U", "T"),
        " GGC AGC CAG\tACU UCG GUC UGG CUG CC \r\n\r\n",
        "  1 ggcagccaga cttcggtctg\n 21 gctgcc\n",
        "GGCAGCCAGACUUCGGUCUG 20\nGCUGCC 26",
        "ORIGIN\n        1 ggcagccaga cttcggtctg gctgcc\n//\n",
        f"5'-{RNA}-3'",
        f"5\u2032\u2013{RNA}\u20133\u2032",
        f"5\u2019 {RNA} 3\u2019",
        f"5'{RNA}3'",
        f"3'-{RNA[::-1]}-5'",
        "--GGCAGCC..AGACUUCGG-UCUGGCUGCC~~",
        "GGCAGCCAGAC\u00a0UUCGG\u200bUCUGGCUGCC",
        f"\ufeff>a\n{RNA}",
        f"\n\n; a comment\n> a b\n\n{RNA[:9]}\n\n{RNA[9:]}\n\n",
        f">a\n{RNA[:9]}...\n............\n{RNA[9:]}\n...\n",
        f'">a, b"\n"{RNA}"',
        f">a\t\t\n{RNA}\t\t",
        f">a,,\n{RNA},,",
        f'"{RNA}"',
    ],
)
def test_a_sequence_as_people_paste_it(text, tmp_path):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    for source in (text, tmp_path / "a.txt"):
        record = read_record(source)
        assert (str(record.sequence), record.pairs) == (RNA, None)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("ACGU", min_size=1), min_size=1, max_size=3), st.integers(1, 9))
def test_wrapping_and_case_change_nothing(chains, width):
    text = "&".join(chains).lower().replace("u", "t")
    lines = (text[k : k + width] for k in range(0, len(text), width))
    assert read_record(">a\r\n" + "\r\n".join(lines)).sequence.chains == tuple(chains)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(">ACGUNt53'-.()[]&\n 1Ψ\"é,"))
def test_any_text_gives_records_or_a_sentence(text):
    try:
        records = list(read_records(">a\n" + text))
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert records[0].name == "a"


def test_each_chain_may_have_end_marks():
    assert parse_sequence("5'-GGAC-3' & 5'-GUCC-3'").chains == ("GGAC", "GUCC")


def test_modified_residues_become_their_parent_with_a_note():
    record = read_record("GG(5MC)AΨ[m6A](PSU)I")
    assert str(record.sequence) == "GGCAUAUG"
    assert "5MC 3 as C, Ψ 5 as U, m6A 6 as A, PSU 7 as U, I 8 as G" in record.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("GG CAN", "'N' at position 5"),
        ("GGC&ARC", "'R' at position 5"),
        ("GGC7AC", "'7' at position 4"),
        ("GGm6AC", "'m' at position 3"),
        ("GG(XYZ)C", "position 3"),
        ("GGC*", r"'\*' at position 4"),
        ("MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ", "position 1 .* protein"),
        ("", "empty"),
        (">a\n", "empty"),
        ("GGC&", "empty"),
        ("5'-GGC-5'", "Both ends"),
        ("A" * 5001, "5,001 nt; the limit is 5,000"),
        ("# STOCKHOLM 1.0\na GGC\n//\n", "is an alignment"),
        ("absent.fasta", "no such file"),
        ("cat.ct", "no such file"),
        ("some/where", "no such file"),
        (">a\nGGGAAACCC\n((((..)))", "position 1 is never closed"),
        (">a\nGGGAAACCC\n(((..)))", "8 characters"),
        (">a\nGGGAAACCC\n........", "8 characters"),
        (">a\nGGG\n>b\nCCC", "several RNAs"),
    ],
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read_record(text)


@pytest.mark.parametrize(
    "lines",
    [
        PAIRS,
        f"{PAIRS} (-24.30)",
        f"{PAIRS} ( -4.30)\n{'.' * 26} [-24.5]\n frequency of mfe structure 0.9",
        f"{PAIRS}\t0.97",
        f"{PAIRS[:12]}\n{PAIRS[12:]}",
    ],
)
def test_a_dot_bracket_line_is_the_records_pairs(lines):
    text = f">a\n{RNA}\n{lines}\n"
    assert read_record(text).pairs.dot_bracket() == PAIRS
    assert read_record(text, with_pairs=False).pairs is None


def test_pseudoknots_chains_and_no_pairs_at_all():
    record = read_record(">a\nGGGAGG&ACCCACCA\n(([.AA&.))].aa.")
    assert record.pairs.pairs == ((0, 8), (1, 7), (2, 9), (4, 12), (5, 11))
    assert read_record(">a\nAAAA\n.... (  0.00)").pairs.pairs == ()


@pytest.mark.parametrize("name", ["a.ct", "a.bpseq", "a.txt"])
def test_a_table_of_pairs_is_a_record(tmp_path, name):
    known = read_record(f">a\n{RNA}\n{PAIRS}")
    rna = known.sequence, known.pairs
    text = bpseq_text(*rna) if name == "a.bpseq" else ct_text("title", *rna)
    (tmp_path / name).write_text(text)
    assert read_record(tmp_path / name) == known


def test_no_record_is_dropped(tmp_path):
    text = ">tRNA α\nGGC\n>bad\nGXC\n>\nAAA\n>none\n>长\nCCCCC\n>tRNA\nUU"  # noqa: RUF001
    (tmp_path / "x.fa.gz").write_bytes(gzip.compress(text.encode()))
    records = list(read_records(tmp_path / "x.fa.gz", limit=4))
    assert [r.name for r in records] == ["tRNA", "bad", "x", "none", "长", "tRNA"]
    assert [r.name for r in records if isinstance(r, BadRecord)] == [
        "bad",
        "none",
        "长",
    ]


def test_rnafold_output_with_no_headers_is_one_record_each():
    records = list(read_records("GGGAAACCC\n(((...))) (-1.2)\nAAAA\n.... (0.0)\n"))
    assert [str(record.sequence) for record in records] == ["GGGAAACCC", "AAAA"]


def test_a_list_with_no_headers_is_not_taken_for_one_wrapped_sequence():
    with pytest.raises(InputError, match="no header"):
        read_record(f"{RNA[:20]}\n{RNA}\n{RNA[:15]}\n")
    assert "2 lines with no header" in read_record(f"{RNA}\n{RNA}").notes[0]


def test_standard_input(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(gzip.compress(f">a\n{RNA}".encode())))
    monkeypatch.setattr(sys, "stdin", stream)
    assert str(read_record("-").sequence) == RNA


def test_a_word_document_is_refused(tmp_path):
    (tmp_path / "a.docx").write_bytes(b"PK\x03\x04\x14\x00\x06\x00")
    with pytest.raises(InputError, match="not plain text"):
        read_record(tmp_path / "a.docx")
