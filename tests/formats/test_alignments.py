import gzip
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2efold.errors import InputError
from e2efold.formats.alignments import Row, read_alignment, write_a3m
from e2efold.molecule.sequence import RnaSequence

QUERY = RnaSequence(("GGCAUCGCC",))
EXPECTED = ("GGCAUCGCC", "GG-AUNGCC", "--CAACG--")
A3M = ">query\nGGCAUCGCC\n>one\nGG-AuuTRGCC\n>two\n--CAACG--a\n"
FORMS = {
    "a3m": A3M,
    "annotated a3m": f"#A3M#\n>ss_pred\n(((...)))\n{A3M}\0",
    "a2m": ">query\nGGCA..UCGCC.\n>one\nGG-AuuTRGCC.\n>two\n--CA..ACG--a\n",
    "mafft": ">query\nggca--\ntcgcc\n\n>one\ngg-att\ntrgcc\n>two\n--ca--\nacg--\n",
    "query last": ">one\nGG-AUURGCC\n>two\n~~CA-ACG~~\n>query\nGGCA-UCGCC\n",
    "query within": ">q\nAAGGCAUCGCCU\n>one\nAUGG-AUNGCCU\n>two\n----CAACG---\n",
    "stockholm": (
        "# STOCKHOLM 1.0\n#=GF AU Müller\n\none  GG-Auu\n#=GR one PP 99.999\n"
        "query GGCA..\ntwo  --CA..\n#=GC SS_cons <<<...\n\n"
        "one  URGCC\nquery UCGCC\ntwo  ACG--\n//\n# STOCKHOLM 1.0\nother AAA\n//\n"
    ),
    "clustal": (
        "CLUSTAL W (1.83) multiple sequence alignment\n\n\n"
        "query  GGCA-- 4\none    GG-AUU 5\ntwo    --CA-- 2\n          *  \n\n"
        "query  UCGCC 9\none    URGCC 10\ntwo    ACG-- 5\n        .*\n"
    ),
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "padded": lambda text: ("\n" + text.replace("\n", " \t\n\n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, sequence=QUERY, **options):
        path = tmp_path / "alignment"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_alignment(path, sequence, **options)

    return read


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(read, form, saved):
    assert read(SAVED_AS[saved](FORMS[form])) == EXPECTED


@pytest.mark.parametrize("form", ["a3m", "query last", "stockholm"])
@pytest.mark.parametrize("depth", [1, 2])
def test_depth_counts_the_query(read, form, depth):
    assert read(FORMS[form], depth=depth) == EXPECTED[:depth]


def test_a_query_may_have_insertions_of_its_own(read):
    rows = read(">master\nGGCAGCC\n>query\nGGCAucGCC\n")
    assert rows == ("GGCAUCGCC", "GGCA--GCC")


def test_chains_share_a_row(read):
    rows = read(">a\nGGC&GCC\n>b\nGAC&GUC\n", RnaSequence(("GGC", "GCC")))
    assert rows == ("GGCGCC", "GACGUC")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no sequences"),
        ("GGCAUCGCC\n", "is not an A3M"),
        (">other\nGGCAACGCC\n", "'other'.* position 5"),
        (">q\nGGCAUCGCC\n>short\nGGCA\n", "not aligned: 'short'"),
        (">q\nggcaucgcc\n>short\nggca\n", "not aligned: 'short'"),
        (">q\nGGCAUCGCC\n>empty\n", "not aligned: 'empty'"),
        (">q\nGGCAUCGCC\n>odd\nGGC4UCGCC\n", "'odd'.* '4'"),
        ("# STOCKHOLM 1.0\nq GGCA\na GGCA\n\nq UCGCC\nb UCGCC\n//\n", "blocks"),
    ],
)
def test_a_wrong_file_is_explained(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_query_at_the_end_of_a_deep_file_takes_little_memory(tmp_path):
    sequence = RnaSequence(("GCAU" * 50,))
    path = tmp_path / "deep.sto"
    rows = "".join(f"row{n} {'ACGU' * 50}\n" for n in range(10_000))
    path.write_text(f"# STOCKHOLM 1.0\n{rows}query {sequence}\n//\n")
    tracemalloc.start()
    alignment = read_alignment(path, sequence)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert alignment == (sequence.letters, *["ACGU" * 50] * 127)
    assert peak < path.stat().st_size / 4


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.text("ACGUN-", min_size=9, max_size=9), max_size=5))
def test_what_is_written_is_read_back(tmp_path_factory, others):
    path = tmp_path_factory.mktemp("a3m") / "rows.a3m"
    texts = (QUERY.letters, *others)
    write_a3m([Row("same name", text) for text in texts], path)
    assert read_alignment(path, QUERY) == texts


def test_published_alignments_are_read(data):
    for path in sorted((data / "rna3d" / "msa").glob("*.a3m.gz")):
        with gzip.open(path, "rt") as lines:
            first = lines.read(20_000).split(">")[1].split("\n", 1)[1]
        letters = "".join(first.split()).replace("T", "U").replace("-", "")
        rows = read_alignment(path, RnaSequence((letters,)))
        assert {len(row) for row in rows} == {len(letters)}
