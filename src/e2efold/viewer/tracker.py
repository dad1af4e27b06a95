"""Jobs as a viewer sees them: waited for, or shown when they end."""

from collections.abc import Callable
from typing import Any, NamedTuple

from e2efold.errors import E2EFoldError
from e2efold.jobs.worker import Job, Worker
from e2efold.viewer.host import Viewer, Watcher


class _Entry(NamedTuple):
    title: str
    then: Callable[[Any], Any] | None
    """What shows the result of a job that nobody waits for."""


class Tracker:
    """Sends jobs to one worker, and brings their results to the viewer's thread."""

    def __init__(self, viewer: Viewer, watchers: list[Watcher]) -> None:
        self.viewer = viewer
        self.worker = Worker(viewer.python, self._wake)
        self.watchers = watchers
        self._entries: dict[Job, _Entry] = {}
        self.progress = ""

    @property
    def busy(self) -> bool:
        """Whether any job has yet to be shown."""
        return bool(self._entries)

    def run(
        self, title: str, task: str, arguments: tuple, then: Callable, wait: bool
    ) -> Any:
        """Call `then` on the result of a function of `tasks`: now, or when it ends."""
        job = self.worker.submit(f"e2efold.viewer.tasks:{task}", *arguments)
        self._entries[job] = _Entry(title, None if wait else then)
        self._refresh()
        if not wait:
            return None
        try:
            while not job.done.wait(0.1):
                self._refresh()
        except KeyboardInterrupt:
            self.stop()
        self._refresh()
        return then(job.result())

    def stop(self) -> None:
        """Drop every unfinished job."""
        stopped = self.worker.stop()
        titles = [self._entries.pop(j).title for j in stopped if j in self._entries]
        self._refresh()
        text = f"Stopped {', '.join(titles)}." if titles else "No job is running."
        self.viewer.show_message(f"E2EFold: {text}")

    def _wake(self) -> None:
        if any(entry.then for entry in list(self._entries.values())):
            self.viewer.call_soon(self._refresh)

    def _refresh(self) -> None:
        for job in [job for job in list(self._entries) if job.done.is_set()]:
            entry = self._entries.pop(job, None)
            self._show_progress()
            if entry and entry.then:
                self._finish(job, entry.title, entry.then)
        self._show_progress()

    def _finish(self, job: Job, title: str, then: Callable) -> None:
        try:
            then(job.result())
        except Exception as error:
            known = isinstance(error, E2EFoldError)
            text = f"{title}: {error if known else 'failed; see the log.'}"
            for watcher in self.watchers:
                watcher.show_error(text)
            if not known:
                self._wake()  # other jobs may be waiting
                raise
            self.viewer.show_error(f"E2EFold, {text}")

    def _show_progress(self) -> None:
        text, entries = "", list(self._entries.items())
        if entries:
            job, entry = entries[0]
            text = f"{entry.title}: {job.stage}"
            text += f" ({len(entries) - 1} more queued)" if entries[1:] else ""
        if text != self.progress:
            self.progress = text
            self.viewer.show_status(text)
            for watcher in self.watchers:
                watcher.show_progress(text)
