import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from made_up import DUPLEX, folded
from scipy.spatial.transform import Rotation

from e2efold.molecule.geometry import unit
from e2efold.molecule.nucleotides import C3, C4, C5, O3, O5
from e2efold.scoring.backbone import (
    HALF_WIDTHS,
    MEANS,
    NAMES,
    classify_suites,
    pucker_outliers,
    suite_names,
)

SUITENAME = """
import json, sys
from mmtbx.suitename import suitealyze, suites
from suitenamedefs import Suite
from suitename import compute, loadOptions
import numpy

loadOptions(suites.parseOptions(""))
given = [Suite([""], "A", numpy.array([0, *row, 0])) for row in json.load(sys.stdin)]
print(json.dumps([suite.cluster.name for suite in compute(given)]))
"""


def twisted(structure, residue, axis, atom, degrees):
    """Turn one atom about a bond of its residue."""
    atoms = structure.coordinates.copy()
    start, end = atoms[residue, list(axis)]
    turn = Rotation.from_rotvec(degrees * unit(end - start), degrees=True)
    atoms[residue, atom] = end + turn.apply(atoms[residue, atom] - end)
    return replace(structure, coordinates=atoms)


def test_a_helix_is_all_1a():
    assert suite_names(folded(*DUPLEX)) == (("__",) + ("1a",) * 11) * 2
    assert not len(pucker_outliers(folded(*DUPLEX)))


def test_each_cluster_holds_its_own_mean():
    assert classify_suites(MEANS) == NAMES


def test_an_eclipsed_gamma_is_an_outlier_and_a_gap_is_not():
    assert suite_names(twisted(folded(*DUPLEX), 5, (C4, C5), O5, -40))[5] == "!!"
    assert suite_names(folded(*DUPLEX).select(np.r_[:4, 6:12]))[4] == "__"


def test_a_delta_at_odds_with_the_phosphate_is_a_pucker_outlier():
    assert list(pucker_outliers(twisted(folded(*DUPLEX), 5, (C3, C4), C5, 60))) == [5]
    last = twisted(folded(*DUPLEX), 11, (C4, C3), O3, 35)
    assert list(pucker_outliers(last)) == [11]


@pytest.mark.skipif(not find_spec("mmtbx"), reason="cctbx-base is not installed")
def test_agrees_with_suitename_about_the_edges_of_every_cluster():
    noise = np.random.default_rng(0).normal(0, 0.45, (20, *MEANS.shape)) * HALF_WIDTHS
    suites = (MEANS + noise).reshape(-1, 7) % 360
    run = subprocess.run(
        [sys.executable, "-c", SUITENAME],
        input=json.dumps(suites.tolist()),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    theirs = np.array(json.loads(run.stdout))
    assert 0.3 < (theirs == "!!").mean() < 0.7
    assert (theirs == classify_suites(suites)).mean() > 0.995
