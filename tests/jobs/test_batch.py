import csv
import importlib
import os
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2efold.cli.batch import run_records
from e2efold.errors import E2EFoldError
from e2efold.formats.sequences import Record, parse_sequence, read_records
from e2efold.jobs import batch
from e2efold.jobs.executors import executor
from e2efold.jobs.result_folder import ResultFolder, safe_name

HERE = Path(__file__).parent


@pytest.fixture
def echo(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    return importlib.import_module("batch_tasks").echo


@pytest.fixture
def run(echo, tmp_path):
    def run(fasta, jobs=1, inputs=(), **settings):
        folder = ResultFolder(tmp_path / "out", [".txt"], settings, inputs)
        with executor(jobs) as submit:
            return list(batch.run_batch(echo, read_records(fasta), submit, folder))

    return run


def fasta(*names):
    return "".join(f">{name}\n{'A' * k}\n" for k, name in enumerate(names, start=1))


def test_bad_records_are_named_and_the_rest_finish(echo, tmp_path, capsys):
    text = fasta("one", "refused", "buggy") + ">=letter\nAXA\n>two\nGG\n"
    with pytest.raises(E2EFoldError, match="3 of 5 records failed"):
        run_records(
            echo,
            text,
            read_records(text),
            show=lambda id_, scores: print(id_),
            folder=ResultFolder(tmp_path, [".txt"], {}, []),
            columns=["sequence"],
        )
    out, err = capsys.readouterr()
    assert out.split() == ["one", "two"]
    assert "refused: Not this one." in err
    assert "buggy: Unexpected KeyError" in err
    assert "letter: 'X' at position 2" in err
    with (tmp_path / "summary.tsv").open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    assert [row["id"] for row in rows] == ["one", "refused", "buggy", "letter", "two"]
    assert [row["status"] for row in rows] == ["ok", *["failed"] * 3, "ok"]
    assert (rows[1]["message"], rows[4]["sequence"]) == ("Not this one.", "GG")


def test_processes_keep_the_order_and_outlive_a_death(run):
    names = [*"abcd", "fatal", *"efgh"]
    outcomes = run(fasta(*names), jobs=2)
    assert [outcome.id for outcome in outcomes] == names
    assert [o.id for o in outcomes if o.problem] == ["fatal"]
    assert "died" in outcomes[4].problem
    workers = {outcome.scores["pid"] for outcome in outcomes if outcome.scores}
    assert len(workers) >= 2
    for pid in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_records_are_read_only_a_window_ahead(echo, monkeypatch):
    monkeypatch.setattr(batch, "WINDOW", 8)
    read = count()
    endless = (Record(str(k), parse_sequence("A")) for k in read)
    with executor(2) as submit:
        first = list(islice(batch.run_batch(echo, endless, submit), 100))
    assert [outcome.id for outcome in first] == list(map(str, range(100)))
    assert next(read) <= 110


def test_only_the_very_same_job_is_reused(run, tmp_path):
    def reused(*arguments, **settings):
        return [outcome.reused for outcome in run(*arguments, **settings)]

    shape = tmp_path / "a.shape"
    shape.write_text("1 0.5")
    text = ">a\nGGGAAACCC\n>b\nAA\n"
    assert reused(text, seed=0, shape=shape) == [False, False]
    assert reused(text, seed=0, shape=shape) == [True, True]
    (tmp_path / "out" / "b.txt").unlink()
    assert reused(text, seed=0, shape=shape) == [True, False]
    text = ">a\nGGGAAACCC\n(((...)))\n>b\nAA\n"
    assert reused(text, seed=0, shape=shape) == [False, True]
    assert reused(text.replace("\nAA", "\nAC"), seed=0, shape=shape) == [True, False]
    assert (tmp_path / "out" / "b.txt").read_text() == "AC"
    assert reused(text, seed=1, shape=shape) == [False, False]
    shape.write_text("1 0.6")
    assert reused(text, seed=1, shape=shape) == [False, False]


def test_a_killed_run_goes_on_where_it_was(run, tmp_path):
    text, flag = fasta("a", "stall", "b", "c"), tmp_path / "flag"
    script = f"""
from functools import partial
from pathlib import Path
from batch_tasks import stall_once
from e2efold.cli.batch import run_records
from e2efold.formats.sequences import read_records
from e2efold.jobs.result_folder import ResultFolder
folder = ResultFolder(Path({str(tmp_path / "out")!r}), [".txt"], {{}}, [])
task = partial(stall_once, Path({str(flag)!r}))
run_records(task, "", read_records({text!r}), show=print, folder=folder, jobs=2)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=HERE, env=_path()
    ) as first:
        while not (flag.exists() and (tmp_path / "out" / "c.txt").exists()):
            assert first.poll() is None
            time.sleep(0.02)
        first.kill()
    assert not (tmp_path / "out" / "summary.tsv").exists()
    assert [outcome.reused for outcome in run(text)] == [True, False, True, True]


def _path():
    known = os.environ.get("PYTHONPATH", "")
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(HERE), known])}


def test_names_stay_in_the_folder_and_apart(run, tmp_path):
    names = [
        "a",
        "a",
        "A",
        "a_2",
        "../up",
        "/root",
        "a.pae",
        "..",
        "nul",
        "é",
        "e\u0301",
    ]
    names += ["тРНК", "x" * 300, "x" * 301, "summary"]
    outcomes = run(fasta(*names))
    assert [o.id for o in outcomes[:5]] == ["a", "a_2", "A_3", "a_2_2", "up"]
    assert len({outcome.id.casefold() for outcome in outcomes}) == len(names)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for length, outcome in enumerate(outcomes, start=1):
        assert (tmp_path / "out" / f"{outcome.id}.txt").read_text() == "A" * length
    assert all(outcome.reused for outcome in run(fasta(*names)))


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_name_becomes_a_plain_file_name(name):
    safe = safe_name(name)
    assert 0 < len(safe.encode()) <= 101
    assert not set(safe) & set('/\\:*?"<>| \t\n\0')
    assert safe[0] not in ".-=+@"


def test_inputs_and_strangers_files_are_never_replaced(run, tmp_path):
    run(fasta("input"))
    (tmp_path / "out" / "mine.txt").write_text("precious")
    source = tmp_path / "out" / "input.txt"
    outcomes = run(">mine\nGG\n>input\nCC\n", inputs=[source])
    assert [outcome.id for outcome in outcomes] == ["mine_2", "input_2"]
    assert (tmp_path / "out" / "mine.txt").read_text() == "precious"
    assert source.read_text() == "A"


def test_nameless_sequences_do_not_replace_one_another(run):
    assert run("GGG")[0].id != run("CCC")[0].id
    assert run("ggg")[0].reused
