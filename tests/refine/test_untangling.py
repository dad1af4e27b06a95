"""No model is knotted or threaded, whatever it starts from."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import HAIRPIN, estimate_of, folded
from motifs import together
from scipy.spatial.transform import Rotation

from e2efold.molecule.chemistry import IDEAL_NUCLEOTIDES, NORTH
from e2efold.molecule.geometry import frame
from e2efold.molecule.nucleotides import C1, C4, O3, SLOTS, P
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.refine.build import build, repair
from e2efold.refine.clasps import clasps
from e2efold.scoring.chemistry import chemistry_faults
from e2efold.scoring.entanglement import KNOT, find_entanglements
from e2efold.scoring.superposition import rmsd


def strand(corners):
    """Uridines along a path."""
    along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    places = np.arange(0, along[-1], 5.6)
    points = np.column_stack(
        [np.interp(places, along, x) for x in np.transpose(corners)]
    )
    own = IDEAL_NUCLEOTIDES[3, NORTH, :SLOTS]
    own = (own - own[P]) @ frame(own[P], own[O3], own[C1])
    axes = frame(points[:-1], points[1:], 3 * points[:-1] + 1)
    atoms = own @ axes.swapaxes(1, 2) + points[:-1, None]
    return Structure.from_coordinates(RnaSequence(("U" * len(atoms),)), atoms)


def trefoil():
    t = np.linspace(0.2, 2 * np.pi - 0.2, 200)
    radius = 15 + 7 * np.cos(3 * t)
    curve = np.column_stack(
        [radius * np.cos(2 * t), radius * np.sin(2 * t), 5 * np.sin(3 * t)]
    )
    return strand(np.vstack([curve[0] + (30, 9, 0), curve, curve[-1] + (30, -9, 0)]))


def test_a_knot_is_a_fault_of_chemistry():
    assert KNOT in {fault.kind for fault in chemistry_faults(trefoil())}


@pytest.mark.parametrize("tethered", [True, False])
def test_a_knotted_estimate_gives_an_unknotted_model(tethered):
    estimate = estimate_of(trefoil(), deviation=0.3)
    if tethered:
        estimate = replace(estimate, restraints=None)
    assert chemistry_faults(build(estimate, minimize=False)) == []


@pytest.mark.parametrize("ring", [[4, 5, 20, 21], list(range(10, 16))])
def test_repair_draws_a_strand_out_of_a_ring(ring):
    hairpin = folded(*HAIRPIN)
    rim = hairpin.coordinates[ring][:, [C1, C4]].reshape(-1, 3)
    centre = rim.mean(axis=0)
    normal = np.linalg.svd(rim - centre)[2][2]
    threaded = together(hairpin, strand([centre - 20 * normal, centre + 25 * normal]))
    assert find_entanglements(threaded)
    model = repair(threaded, minimize=False)
    assert chemistry_faults(model) == []
    assert rmsd(model.coordinates[:26], hairpin.coordinates[:26]) < 3


@pytest.mark.parametrize(("shift", "linked"), [(10, True), (50, False)])
def test_a_knot_is_traced_to_the_two_loops_that_are_linked(shift, linked):
    turn = np.linspace(0.3, 2 * np.pi - 0.3, 12)
    ring = 10 * np.column_stack([-np.cos(turn), np.sin(turn), 0 * turn])
    other = ring[:, [0, 2, 1]] * (-1, 1, 1) + (shift, 0.3, 0.2)
    points = np.vstack([ring, [(0, -40, 30)], other, [(0, 40, 30)]])
    points = points @ Rotation.from_rotvec([0.3, 0.5, 0.1]).as_matrix()
    found = clasps(points, BasePairs.from_pairs(26, [(0, 11), (13, 24)]))
    loops = [(first.tolist(), second.tolist()) for first, second in found]
    assert loops == [(list(range(12)), list(range(13, 25)))] * linked
