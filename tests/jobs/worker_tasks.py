"""Jobs for the tests of the worker process."""

import os
import time
from pathlib import Path

from e2efold.errors import InputError


def add(a, b, *, progress):
    print("noise from Python")
    os.write(1, b"noise from C")
    return a + b


def where(*, progress):
    return os.getpid(), Path.cwd()


def linger(*, progress):
    progress("lingering")
    time.sleep(600)


def refuse(*, progress):
    raise InputError("No.")


def divide(*, progress):
    return 1 / 0
