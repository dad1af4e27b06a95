"""Quick jobs for the batch runner. A record's name says how it behaves."""

import os
import signal
import time
from pathlib import Path

from e2efold.errors import InputError
from e2efold.formats.results import Result


def echo(record):
    if record.name == "refused":
        raise InputError("Not this one.")
    if record.name == "buggy":
        raise KeyError("oops")
    if record.name == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    scores = {"sequence": str(record.sequence), "pid": os.getpid()}
    return Result(scores, {".txt": str(record.sequence)})


def stall_once(flag: Path, record):
    """The first process to meet the record `stall` writes its id, and hangs."""
    if record.name == "stall" and not flag.exists():
        draft = flag.with_suffix(".draft")
        draft.write_text(str(os.getpid()))
        draft.replace(flag)
        time.sleep(600)
    return echo(record)
