from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from viewer_apps import HAIRPIN, HAS_CHIMERAX, HAS_PYMOL, ChimeraX, PyMol

import e2efold
from e2efold.formats.structures import write_structure
from e2efold.molecule.structure import ResidueId


@pytest.fixture(scope="package")
def running_app():
    """The environment's viewer, with one warm worker for all tests."""
    if not (HAS_CHIMERAX or HAS_PYMOL):
        pytest.skip("needs ChimeraX or PyMOL: see tests/run.sh")
    app = ChimeraX() if HAS_CHIMERAX else PyMol()
    yield app
    app.commands.tracker.worker.close()


@pytest.fixture
def app(running_app, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    running_app.capture = capsys
    running_app.reset()
    yield running_app
    if running_app.commands.tracker.busy:
        running_app.commands.tracker.stop()


@pytest.fixture
def event_loop(app, monkeypatch):
    """PyMOL then hands results to Qt's event loop, as it does in its window."""
    if isinstance(app, PyMol):
        monkeypatch.setattr("pymol.plugins.HAVE_QT", True)


@pytest.fixture(scope="package")
def native_structure():
    """A prediction, turned, shifted, renamed to chain R and numbered from 101."""
    structure = e2efold.predict(HAIRPIN, minimize=False).structure
    turn = Rotation.from_rotvec([0.3, -2.0, 1.1]).as_matrix()
    ids = tuple(ResidueId("R", 101 + k) for k in range(len(HAIRPIN)))
    return replace(structure.moved(turn, np.array([60, -25, 10])), residue_ids=ids)


@pytest.fixture
def native_file(native_structure, tmp_path):
    write_structure(native_structure, tmp_path / "native.cif")
    return tmp_path / "native.cif"


@pytest.fixture
def native(app, native_file):
    """That file, open in the viewer."""
    return app.open(native_file)
