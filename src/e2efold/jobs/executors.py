"""Where the jobs of a batch run: here, in local processes, or on a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from e2efold.errors import E2EFoldError, InputError
from e2efold.jobs.worker import Worker, WorkerError

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENMM_CPU_THREADS",
)
WORKER_DIED = "The process that ran it died, as happens when memory runs out."
SCHEDULER_LOST = "The scheduler was lost. Run the command again to go on from here."

Task = Callable[[Any], Any]
"""A picklable function of one picklable item."""
Submit = Callable[[Task, Any], Future]


@dataclass(frozen=True)
class Failure:
    """Why one job gave no result."""

    problem: str


def attempt(task: Task, item: Any, progress: object = None) -> Any:
    """Run one job. Whatever goes wrong, the jobs after it must not suffer."""
    try:
        return task(item)
    except E2EFoldError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(f"Unexpected {type(error).__name__}: {error}")


def outcome_of(future: Future) -> Any:
    """The value of a finished job, or its `Failure`."""
    try:
        return future.result()
    except CancelledError as error:
        raise E2EFoldError(SCHEDULER_LOST) from error
    except Exception as error:
        died = isinstance(error, WorkerError) or type(error).__name__ == "KilledWorker"
        return Failure(WORKER_DIED if died else f"{type(error).__name__}: {error}")


def executor(
    jobs: int = 1, scheduler: str | None = None
) -> AbstractContextManager[Submit]:
    """A way to submit jobs. On leaving it, those that are unfinished are dropped."""
    if scheduler and jobs > 1:
        raise InputError("Give either a number of jobs or a scheduler, not both.")
    if scheduler:
        return _cluster(scheduler)
    return _processes(jobs) if jobs > 1 else nullcontext(_run_here)


def run_one(task: Task, item: Any, scheduler: str | None = None) -> Any:
    """The value of a single job, whose failure is raised."""
    with executor(scheduler=scheduler) as submit:
        value = outcome_of(submit(task, item))
    if isinstance(value, Failure):
        raise E2EFoldError(value.problem)
    return value


def _run_here(task: Task, item: Any) -> Future:
    future: Future = Future()
    future.set_result(attempt(task, item))
    return future


@contextmanager
def _processes(count: int) -> Iterator[Submit]:
    """Workers that share the cores. One that dies is replaced, and fails one job."""
    threads = str(max(1, _cores() // count))
    shares = dict.fromkeys(THREAD_VARIABLES, threads)
    workers = [Worker(defaults=shares) for _ in range(count)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(task: Task, item: Any) -> Any:
        worker = idle.get()
        try:
            return worker.submit(f"{__name__}:attempt", task, item).result()
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(count)
    try:
        yield lambda task, item: pool.submit(run, task, item)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()


@contextmanager
def _cluster(address: str) -> Iterator[Submit]:
    try:
        from distributed import Client
    except ImportError:
        raise E2EFoldError("A scheduler needs Dask: pip install distributed") from None
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # we report failures
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    pool = client.get_executor(pure=False)

    def submit(task: Task, item: Any) -> Future:
        try:
            return pool.submit(attempt, task, item)
        except Exception as error:  # of no one kind, once the client is cut off
            if client.status == "running":
                raise
            raise E2EFoldError(SCHEDULER_LOST) from error

    with client:
        yield submit


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
