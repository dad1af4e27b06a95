import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from e2efold.errors import E2EFoldError, InputError
from e2efold.jobs.worker import StoppedError, Worker, WorkerError


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    worker = Worker()
    yield worker
    worker.close()


def linger(worker):
    job = worker.submit("worker_tasks:linger")
    while job.stage != "lingering":
        assert not job.done.wait(0.01)
    return job


def test_jobs_share_one_process_whatever_they_print(worker):
    jobs = [worker.submit("worker_tasks:add", n, 1) for n in range(3)]
    assert [job.result() for job in jobs] == [1, 2, 3]
    assert worker.submit("worker_tasks:where").result()[0] == worker.pid != os.getpid()


def test_a_job_runs_in_the_folder_it_was_asked_from(worker, tmp_path, monkeypatch):
    worker.submit("worker_tasks:where").result()
    monkeypatch.chdir(tmp_path)
    assert worker.submit("worker_tasks:where").result()[1] == tmp_path


def test_errors_come_back_and_the_process_stays(worker):
    pid, _ = worker.submit("worker_tasks:where").result()
    with pytest.raises(InputError, match=r"No\."):
        worker.submit("worker_tasks:refuse").result()
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        worker.submit("worker_tasks:divide").result()
    with pytest.raises(E2EFoldError, match="e2efold doctor"):
        worker.submit("no_such_library:run").result()
    assert worker.pid == pid


def test_stop_ends_running_and_queued_jobs(worker):
    running, queued = linger(worker), worker.submit("worker_tasks:add", 1, 1)
    assert worker.stop() == [running, queued]
    for job in (running, queued):
        with pytest.raises(StoppedError):
            job.result()
    assert worker.submit("worker_tasks:add", 2, 2).result() == 4
    assert worker.stop() == []
    assert worker.pid


def test_a_killed_process_fails_only_the_running_job(worker):
    running, queued = linger(worker), worker.submit("worker_tasks:add", 1, 1)
    os.kill(worker.pid, signal.SIGKILL)
    with pytest.raises(WorkerError, match="killed by signal 9"):
        running.result()
    assert queued.result() == 2


def test_a_missing_python_is_reported():
    with pytest.raises(WorkerError, match="cannot start"):
        Worker("/no/such/python").submit("worker_tasks:where").result()


@pytest.mark.parametrize("ending", ["sys.exit()", "os.kill(os.getpid(), 9)"])
def test_a_busy_process_ends_with_its_parent(ending):
    script = f"""
import os, sys, time
from e2efold.jobs.worker import Worker
sys.path.append({str(Path(__file__).parent)!r})
worker = Worker()
job = worker.submit("worker_tasks:linger")
while job.stage != "lingering":
    assert not job.done.wait(0.01)
print(worker.pid, flush=True)
{ending}
"""
    parent = subprocess.run([sys.executable, "-c", script], capture_output=True)
    ask = ["ps", "-o", "stat=", "-p", str(int(parent.stdout))]
    for _ in range(200):
        if subprocess.run(ask, capture_output=True).stdout.strip()[:1] in (b"", b"Z"):
            return
        time.sleep(0.05)
    pytest.fail("the worker outlived its parent")
