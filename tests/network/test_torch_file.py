import argparse
import collections
import logging
import os
from pathlib import Path

import numpy as np
import pytest
import torch

from e2efold.errors import InputError
from e2efold.network.rhofold.torch_file import read_tensors


class Settings(dict):
    pass


class Trap:
    """Makes a file when it is unpickled in the ordinary way."""

    def __init__(self, function, path):
        self.function, self.path = function, path

    def __reduce__(self):
        return self.function, (str(self.path),)


@pytest.fixture
def tensors():
    state = torch.nn.Linear(3, 4).state_dict()
    state["view"] = state["weight"].T[1:]
    state["half"] = torch.nn.Parameter(torch.ones(2).half())
    return state


def assert_same(found, expected):
    torch.testing.assert_close(found, dict(expected), rtol=0, atol=0)


def test_harmless_extras_are_passed_over(tmp_path, tensors):
    extras = {
        "arguments": argparse.Namespace(rate=1e-3, folder=tmp_path),
        "settings": Settings(depth=12, seen={1, 2}),
        "counts": collections.defaultdict(list, a=[torch.arange(3)]),
        "score": np.float64(0.5),
        "history": np.arange(4),
    }
    torch.save({**extras, "model": tensors}, tmp_path / "a.pt")
    trusted = set(torch.serialization.get_safe_globals())
    found = read_tensors(tmp_path / "a.pt")
    assert set(torch.serialization.get_safe_globals()) == trusted
    assert_same(found, tensors)


def test_a_pickle_that_torch_cannot_vet_is_refused_with_the_cure(tmp_path, tensors):
    torch.save(tensors, tmp_path / "a.pt", pickle_protocol=5)
    with pytest.raises(InputError, match="save its tensors alone"):
        read_tensors(tmp_path / "a.pt")


def test_tensors_saved_on_a_gpu_need_none(tmp_path, tensors, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda _: "cuda:3")
    torch.save(tensors, tmp_path / "a.pt")
    assert b"cuda:3" in (tmp_path / "a.pt").read_bytes()
    assert_same(read_tensors(tmp_path / "a.pt"), tensors)


def test_no_code_from_the_file_is_run(tmp_path, tensors):
    content = {"model": tensors, "trap": Trap(logging.FileHandler, tmp_path / "sprung")}
    torch.save(content, tmp_path / "new.pt")
    torch.save(content, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    assert_same(read_tensors(tmp_path / "new.pt"), tensors)
    with pytest.raises(InputError):
        read_tensors(tmp_path / "old.pt")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("function", [Path.touch, os.mkdir])
def test_a_file_that_calls_methods_or_the_system_is_refused(
    tmp_path, tensors, function
):
    content = {"model": tensors, "trap": Trap(function, tmp_path / "sprung")}
    torch.save(content, tmp_path / "a.pt")
    with pytest.raises(InputError, match="load safely"):
        read_tensors(tmp_path / "a.pt")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("kept", [0, 10, 1000])
def test_a_file_cut_short_is_named(tmp_path, tensors, kept):
    path = tmp_path / "cut.pt"
    torch.save({"model": tensors}, path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.pt is damaged"):
        read_tensors(path)
