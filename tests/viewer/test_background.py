"""Jobs that are not waited for, while the user carries on."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from viewer_apps import HAIRPIN, rmsd

BACKGROUND = {"wait": False, "minimize": False}
LONG = {"samples": 100, "wait": False}
pytestmark = pytest.mark.usefixtures("event_loop")


def test_jobs_queue_and_follow_a_native_that_moves(app, native):
    assert app.do("e2efold", native, **BACKGROUND) == []
    assert app.do("e2efold", HAIRPIN, **BACKGROUND) == []
    assert "1 more queued" in app.commands.tracker.progress
    app.drag(native)
    native = app.rename(native)
    app.finish()
    models = [model for model in app.models() if model != native]
    assert len(models) == 2
    for model in models:
        assert rmsd(app.trace(model), app.trace(native)) < 1


def test_closing_the_native_leaves_the_model(app, native):
    app.do("e2efold", native, **BACKGROUND)
    app.close(native)
    app.finish()
    assert len(app.models()) == 1
    assert "was closed during the job" in app.log()


def test_a_late_error_is_logged_as_text(app):
    app.do("e2efold", HAIRPIN, name="<i>late", model="<b>none", **BACKGROUND)
    app.finish()
    assert "<i>late: The model '<b>none' is not" in app.log()


def test_the_viewer_outlives_a_stopped_job_and_a_killed_worker(app):
    tracker = app.commands.tracker
    app.do("e2efold", HAIRPIN, name="first", **LONG)
    app.do("e2efold", HAIRPIN, name="second", **LONG)
    app.wait_until(lambda: "Queued" not in tracker.progress)
    app.do("e2efold stop")
    assert "Stopped first, second." in app.log()

    app.do("e2efold", HAIRPIN, name="third", **LONG)
    app.wait_until(lambda: "Starting" in tracker.progress and tracker.worker.pid)
    os.kill(tracker.worker.pid, signal.SIGKILL)
    app.finish()
    assert "third: The worker process was killed" in app.log()

    assert app.models() == []
    assert len(app.do("e2efold", "GGGCGAAAGCCC", wait=True, minimize=False)) == 1


def test_the_viewer_itself_stays_light_and_leaves_no_process(app, native_file):
    script = f"""
import sys
import {"e2efold.pymol_plugin" if hasattr(app, "cmd") else "chimerax.e2efold"}
assert not {{"gemmi", "scipy", "e2efold.viewer"}} & sys.modules.keys()
import viewer_apps
app = viewer_apps.{type(app).__name__}()
(model,) = app.do("e2efold", app.open({str(native_file)!r}), minimize=False)
app.do("e2efold show", "diagram", model)
assert not {{"torch", "openmm"}} & sys.modules.keys()
print(app.commands.tracker.worker.pid)
"""
    tests = Path(__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tests, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    with pytest.raises(ProcessLookupError):
        os.kill(int(done.stdout.split()[-1]), 0)
