from typing import NamedTuple

import pytest

from e2efold.cli import e2efold_app, run


class Ending(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Run `e2efold` in an empty folder, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("E2EFOLD_CACHE", str(tmp_path / "cache"))

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            run(e2efold_app(), list(map(str, arguments)))
        return Ending(stop.value.code, *capsys.readouterr())

    return call
