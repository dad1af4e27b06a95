import csv
import json
from pathlib import Path

import pytest
import RNA

import e2efold
from e2efold.cli import debfold_app, run
from e2efold.formats.pairs import read_pairs
from e2efold.formats.sequences import read_record

HAIRPIN, MARKS = "GGCAGCCAGACUUCGGUCUGGCUGCC", "(((((((((((....)))))))))))"
BATCH = f">one\n{HAIRPIN}\n>bad\nACGUJ\n>../one\nGGGAC&GUCCC\n"


@pytest.fixture
def debfold(tmp_path, monkeypatch, capsys):
    """Run the program in an empty folder; give its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            run(debfold_app(), list(arguments))
        return stop.value.code, *capsys.readouterr()

    return call


def test_three_lines_that_predict_can_read(debfold):
    status, out, err = debfold(HAIRPIN.lower())
    name, sequence, structure = out.splitlines()
    assert (status, err, name, sequence) == (0, "", ">rna", HAIRPIN)
    assert structure.startswith(f"{MARKS} (0.")
    assert read_record(out).pairs.dot_bracket() == MARKS


def test_a_records_own_structure_is_not_copied(debfold):
    Path("old.dbn").write_text(f">old\n{HAIRPIN}\n{'.' * len(HAIRPIN)}\n")
    assert MARKS in debfold("old.dbn")[1]


@pytest.mark.parametrize("name", ["x.dbn", "x.ct", "x.bpseq", "deep/x.CT.gz"])
def test_each_format_reads_back(debfold, name):
    assert debfold(HAIRPIN, "-o", name)[0] == 0
    assert read_pairs(name, read_record(HAIRPIN).sequence).dot_bracket() == MARKS


def test_json_is_the_same_printed_saved_and_in_python(debfold):
    printed = json.loads(debfold(HAIRPIN, "-o", "x.json", "--json")[1])
    assert printed == e2efold.debfold(HAIRPIN).to_json()
    assert printed.items() <= json.loads(Path("x.json").read_text()).items()
    i, j, probability = printed["pairs"][2]
    assert (i, j) == (3, 24)
    assert probability > 0.8


def test_a_batch_outlives_a_bad_record_and_resumes(debfold):
    Path("in.fa").write_text(BATCH)
    status, out, err = debfold("in.fa", "-o", "out")
    assert status == 1
    assert "bad: 'J' at position 5" in err
    with Path("out/summary.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert [(row["id"], row["status"], row["dot_bracket"]) for row in rows] == [
        ("one", "ok", MARKS),
        ("bad", "failed", ""),
        ("one_2", "ok", "(((((&)))))"),
    ]
    assert len(list(Path("out").glob("one.*"))) == 5
    _, again, err = debfold("in.fa", "-o", "out")
    assert again == out
    assert "2 of 3 results were kept" in err
    assert "kept" not in debfold("in.fa", "-o", "out", "--method", "no-families")[2]


def test_two_jobs_print_what_one_does(debfold):
    Path("in.fa").write_text(BATCH)
    assert debfold("in.fa", "--jobs", "2") == debfold("in.fa")


def test_evidence_comes_from_files(debfold):
    Path("x.shape").write_text("".join(f"{k} {3 * (k < 4)}\n" for k in range(1, 27)))
    Path("x.txt").write_text("xx" + "." * 24)
    Path("x.a3m").write_text(f">query\n{HAIRPIN}\n")
    assert "\n..((((" in debfold(HAIRPIN, "--constraints", "x.txt")[1]
    assert "\n." in debfold(HAIRPIN, "--shape", "x.shape")[1]
    assert "no usable homolog" in debfold(HAIRPIN, "--msa", "x.a3m")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.dbn", "-o", "in.dbn"], "would replace an input"),
        (["in.dbn", "-o", "all.ct"], "give -o a folder"),
        ([HAIRPIN, "-o", "x.png"], "but not .png"),
        ([HAIRPIN, "--shape", "absent.shape"], "Cannot read absent.shape"),
        ([HAIRPIN, "--weights", "in.dbn"], "not a readable DEBFold model"),
        ([HAIRPIN, "--constraints", "(...)"], "ends at position 5"),
        (["A" * 5001], "the limit is 5,000"),
    ],
)
def test_a_mistake_gets_one_sentence_and_writes_nothing(debfold, arguments, message):
    Path("in.dbn").write_text(BATCH)
    status, out, err = debfold(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert [path.read_text() for path in Path().iterdir()] == [BATCH]


def test_designs_are_scored_against_a_target(debfold):
    Path("in.fa").write_text(f">good\n{HAIRPIN}\n>poor\nGGAAGCCAGACUUCGGUCUGGCUGCC\n")
    status, out, err = debfold("in.fa", "--target", MARKS, "-o", "out")
    with Path("out/summary.tsv").open() as table:
        good, poor = csv.DictReader(table, delimiter="\t")
    assert status == 0
    assert good["free_energy"] == good["target_free_energy"]
    assert float(good["free_energy"]) == pytest.approx(RNA.fold(HAIRPIN)[1])
    assert float(good["target_probability"]) > 0.8 > float(good["ensemble_defect"]) * 50
    assert (poor["target_probability"], poor["target_free_energy"]) == ("0.0", "")
    assert "A3 with G24" in err
    assert "# Target: probability 0." in out
    assert read_record(out.split(">poor")[0]).pairs.dot_bracket() == MARKS


def test_the_readers_notes_reach_the_user(debfold):
    rates = [0.04 if 11 <= k < 15 else 0.001 for k in range(26)]
    Path("x.txt").write_text("\n".join(map(str, rates)))
    for option in ("--shape", "--dms"):
        _, out, err = debfold(HAIRPIN, option, "x.txt")
        assert MARKS in out
        assert "divided by 0.04 " in err
