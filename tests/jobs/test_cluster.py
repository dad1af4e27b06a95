"""A real `dask scheduler` and two `dask worker` processes, on this computer."""

import importlib
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from e2efold.cli import e2efold_app, run
from e2efold.errors import E2EFoldError
from e2efold.formats.sequences import read_records
from e2efold.formats.structures import read_structure
from e2efold.jobs.batch import run_batch
from e2efold.jobs.executors import SCHEDULER_LOST, executor, outcome_of
from e2efold.jobs.result_folder import ResultFolder

distributed = pytest.importorskip("distributed")
HERE = Path(__file__).parent


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def cluster(folder, workers):
    """A scheduler on this machine: its address, and its process."""
    card, processes = folder / "scheduler.json", []
    path = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])

    def start(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard"]
        local += ["--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        environment = os.environ | {"PYTHONPATH": path, "E2EFOLD_CACHE": str(folder)}
        processes.append(subprocess.Popen(command, cwd=folder, env=environment))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", str(card))
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        for _ in range(workers):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(address) as client:
            wait_for(lambda: len(client.nthreads()) == workers)
        yield address, processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), 2) as (address, _):
        yield address


def test_a_scheduler_that_dies_is_one_sentence(tmp_path):
    """Both for a program that waits for results, and for one that submits more."""
    command = [sys.executable, "-m", "e2efold", "predict", "GGGAAACCC", "--scheduler"]
    with (
        cluster(tmp_path, 0) as (address, scheduler),
        executor(scheduler=address) as submit,
    ):
        program = subprocess.Popen(
            [*command, address], cwd=tmp_path, stderr=subprocess.PIPE, text=True
        )
        with distributed.Client(address) as client:
            wait_for(
                lambda: client.run_on_scheduler(
                    lambda dask_scheduler: len(dask_scheduler.tasks)
                )
            )
        scheduler.kill()
        _, said = program.communicate(timeout=120)
        with pytest.raises(E2EFoldError, match="scheduler was lost"):
            outcome_of(submit(len, "late"))
    assert (program.returncode, said) == (1, f"Error: {SCHEDULER_LOST}\n")


def test_a_worker_killed_midway_loses_no_record(address, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    flag = tmp_path / "flag"
    task = partial(importlib.import_module("batch_tasks").stall_once, flag)
    names = [*map(str, range(30)), "stall", "refused", *map(str, range(30, 60))]
    records = read_records("".join(f">{name}\nACGU\n" for name in names))

    def kill_the_stalled_worker():
        wait_for(flag.exists)
        os.kill(int(flag.read_text()), signal.SIGKILL)

    folder = ResultFolder(tmp_path / "out", [".txt"], {}, [])
    with ThreadPoolExecutor() as pool, executor(scheduler=address) as submit:
        killing = pool.submit(kill_the_stalled_worker)
        outcomes = list(run_batch(task, records, submit, folder))
    killing.result()
    assert [outcome.id for outcome in outcomes] == names
    assert [outcome.id for outcome in outcomes if outcome.problem] == ["refused"]
    assert outcomes[30].scores["pid"] not in (int(flag.read_text()), os.getpid())
    assert len(list((tmp_path / "out").glob("*.txt"))) == 61


def test_predict_on_the_cluster(address, tmp_path, monkeypatch):
    """The workers are in another folder, so relative paths must be resolved."""
    monkeypatch.chdir(tmp_path)
    Path("two.fa").write_text(">a\nGGGCGAAAGCCC\n>b\nGGACUUCGGUCC\n")
    Path("pairs.dbn").write_text("((((....))))\n")
    line = f"predict two.fa -o out --raw --pairs pairs.dbn --scheduler {address}"
    with pytest.raises(SystemExit) as stop:
        run(e2efold_app(), line.split())
    assert stop.value.code == 0
    assert str(read_structure("out/b.cif").sequence) == "GGACUUCGGUCC"
