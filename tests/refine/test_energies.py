"""The gradients are written by hand, so each is checked against its energy."""

import numpy as np
import pytest
from made_up import HAIRPIN, estimate_of, folded, map_of
from scipy.sparse import csr_array

from e2efold.cryoem.beads import Landscape, as_points, beads_of
from e2efold.cryoem.density import ELECTRONS
from e2efold.cryoem.volume import Volume
from e2efold.molecule.geometry import dihedral
from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.structure import Structure
from e2efold.refine import normal_equations
from e2efold.refine.build import goal_of, posed
from e2efold.refine.descent import descend
from e2efold.refine.folding import energy_terms
from e2efold.refine.kinematics import HINGE_TORSIONS, IdealChain
from e2efold.refine.terms import Torsions, total
from e2efold.scoring.chemistry import chemistry_faults


def assert_slope_matches(objective, at, step=0.01):
    _, gradient = objective(at)
    noise = np.random.default_rng(0).normal(size=at.shape)
    shift = (step * (gradient / gradient.std() + noise) / 2).astype(np.float32)
    expected = (gradient * shift).sum((0, 1))
    change = (objective(at + shift)[0] - objective(at - shift)[0]) / 2
    assert (expected > 0).all()
    np.testing.assert_allclose(change, expected, rtol=0.03)


@pytest.fixture(scope="module")
def goal():
    return goal_of(estimate_of(folded(*HAIRPIN), 0.1), np.random.default_rng(0))


@pytest.mark.parametrize(
    "name",
    ["closure", "pairs", "torsions", "spheres", "atoms", "tether", "broad", "sharp"],
)
def test_gradient_by_the_variables_of_a_chain(goal, name):
    sites = posed(goal, goal.torsions, goal.anchors)
    chain, term = (
        IdealChain(sites),
        energy_terms(goal, sites, np.ones(len(sites)))[name],
    )

    def objective(variables):
        points, axes = chain.place(variables)
        energy, gradient = total([(1.0, term)], points)
        return energy, chain.pull_back(points, axes, gradient)

    away = np.random.default_rng(1).normal(0, 0.3, chain.rest().shape)
    assert_slope_matches(objective, away.astype(np.float32), step=0.003)


@pytest.mark.parametrize("blur", [0.0, 5.0])
def test_gradient_of_the_misfit_for_several_starts(blur):
    hairpin = folded(*HAIRPIN)
    volume, codes = Volume.cut(map_of(hairpin), 6.0), hairpin.sequence.codes
    beads = beads_of(codes, hairpin.coordinates) - volume.centre
    points = as_points(
        beads + np.random.default_rng(0).normal(0, 1.5, (3, *beads.shape))
    )
    misfit = Landscape(volume, ELECTRONS[codes]).misfit(blur)
    assert_slope_matches(lambda x: total([(1.0, misfit)], x), points, step=0.03)


def test_torsions_follow_the_iupac_sign():
    atoms = np.random.default_rng(0).normal(size=(4, 3))
    term = Torsions(np.arange(4)[None], 4, dihedral(*atoms), np.ones(1))
    energy, _ = total([(1.0, term)], atoms.T[..., None].astype(np.float32))
    assert energy == pytest.approx(0, abs=1e-5)


def test_any_torsions_leave_a_residue_ideal(goal):
    torsions = np.random.default_rng(0).uniform(-np.pi, np.pi, goal.torsions.shape)
    sites = posed(goal, torsions, goal.anchors)
    bent = Structure.from_coordinates(folded(*HAIRPIN).sequence, sites[:, :SLOTS])
    inside = HINGE_TORSIONS[:3]  # alpha reaches into the previous residue
    np.testing.assert_allclose(
        bent.torsions()[:, inside], torsions[:, inside], atol=1e-3
    )
    assert all(len(fault.residues) > 1 for fault in chemistry_faults(bent))


def test_every_start_descends_rosenbrocks_valley():
    def valley(variables):
        x, y = variables
        slopes = [2 * (x - 1) - 400 * x * (y - x * x), 200 * (y - x * x)]
        return (1 - x) ** 2 + 100 * (y - x * x) ** 2, np.array(slopes)

    starts = np.random.default_rng(0).uniform(-2, 2, (2, 8))
    ends, _ = descend(valley, starts, 200, lambda gradient: gradient, longest_step=0.5)
    np.testing.assert_allclose(ends, 1, atol=0.01)


def test_a_kept_factor_solves_a_similar_system(monkeypatch):
    monkeypatch.setattr(normal_equations, "MANY_UNKNOWNS", 0)
    random, equations = np.random.default_rng(0), normal_equations.NormalEquations()
    matrix, damping = random.normal(size=(200, 30)), np.full(30, 0.5)
    for fresh in (True, False, False):
        matrix += random.normal(0, 0.1, matrix.shape)
        residuals = random.normal(size=200)
        exact = np.linalg.solve(
            matrix.T @ matrix + np.diag(damping), matrix.T @ residuals
        )
        assert fresh == (equations.reuses == 0)
        step = equations.solve(csr_array(matrix, dtype=np.float32), residuals, damping)
        np.testing.assert_allclose(step, exact, atol=1e-3)
