"""Run a task on any number of records, in flat memory, keeping what is finished."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from e2efold.formats.results import Result
from e2efold.formats.sequences import BadRecord, Record
from e2efold.jobs.executors import Failure, Submit, outcome_of
from e2efold.jobs.result_folder import ResultFolder

WINDOW = 1024
"""How many records are read ahead of the first that is unfinished."""


@dataclass(eq=False)
class Outcome:
    """How one record ended: with `scores`, or with a `problem`."""

    id: str
    """What its files are called or, with no folder, its name."""
    record: Record | BadRecord
    scores: dict[str, Any] | None = None
    problem: str | None = None
    reused: bool = False
    """Whether an earlier run had done it."""

    @property
    def ended(self) -> bool:
        return self.scores is not None or self.problem is not None


def run_batch(
    task: Callable[[Record], Result],
    records: Iterable[Record | BadRecord],
    submit: Submit,
    folder: ResultFolder | None = None,
    on_end: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """Yield outcomes in the records' order. Each is saved as soon as it ends.

    Only this process writes, so a cluster's workers need not see the folder.
    """
    window: deque[Outcome] = deque()
    finished: SimpleQueue[tuple[Outcome, Future]] = SimpleQueue()

    def start(outcome: Outcome) -> None:
        if isinstance(outcome.record, BadRecord):
            outcome.problem = outcome.record.problem
        elif folder and (scores := folder.finished(outcome.id, outcome.record)):
            outcome.scores, outcome.reused = scores, True
        else:
            future = submit(task, outcome.record)
            future.add_done_callback(lambda done: finished.put((outcome, done)))
            return
        on_end()

    def drain(room: int) -> Iterator[Outcome]:
        """Take in what has finished, and wait while more than `room` are open."""
        while True:
            while window and window[0].ended:
                yield window.popleft()
            if len(window) <= room and finished.empty():
                return
            outcome, future = finished.get()
            _end(outcome, outcome_of(future), folder)
            on_end()

    for record in records:
        window.append(Outcome(folder.claim(record) if folder else record.name, record))
        start(window[-1])
        yield from drain(WINDOW)
    yield from drain(0)


def _end(
    outcome: Outcome, value: Result | Failure, folder: ResultFolder | None
) -> None:
    if isinstance(value, Failure):
        outcome.problem = value.problem
        return
    assert isinstance(outcome.record, Record)
    if folder:
        folder.save(outcome.id, outcome.record, value)
    outcome.scores = value.scores
