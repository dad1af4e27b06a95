import os
import shutil
from pathlib import Path

import pytest

DEFAULT_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder that holds rna2d/ and rna3d/. It is not part of the project."""
    folder = Path(os.environ.get("E2EFOLD_DATA", DEFAULT_DATA))
    if not folder.is_dir():
        pytest.skip("needs the benchmark data: set E2EFOLD_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def seeded_checkpoint(tmp_path_factory):
    """A file like the authors' RhoFold+ checkpoint, filled with seeded values."""
    from seeded_weights import save_seeded_checkpoint

    path = tmp_path_factory.mktemp("rhofold") / "seeded.pt"
    save_seeded_checkpoint(path)
    yield path
    shutil.rmtree(path.parent, ignore_errors=True)  # half a gigabyte


@pytest.fixture
def short_search(monkeypatch):
    """Search maps only as much as a small hairpin needs."""
    from e2efold.cryoem import docking, search

    phases = [phase._replace(rounds=3, brood=16) for phase in search.PHASES]
    monkeypatch.setattr(docking, "PHASES", phases)
    monkeypatch.setattr(search, "STARTS", 32)
