"""Jobs for the tests of the worker process."""

import ctypes
import os
import sys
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
    if sys.platform == "linux":
        ctypes.PyDLL(None).sleep(600)  # holding the GIL, as ViennaRNA does
    time.sleep(600)


def refuse(*, progress):
    raise InputError("No.")


def divide(*, progress):
    return 1 / 0
