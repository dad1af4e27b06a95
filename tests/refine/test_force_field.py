"""The force field that is repeated along a chain, against OpenMM's own matching."""

import numpy as np
import openmm
import pytest
from made_up import HAIRPIN, folded

from e2efold.refine.force_field import amber_system, matched_system
from e2efold.refine.hydrogens import atoms_present, with_hydrogens


def forces(system, positions):
    platform = openmm.Platform.getPlatformByName("Reference")
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform)
    context.setPositions(positions)
    return np.array(context.getState(getForces=True).getForces(asNumpy=True))


@pytest.mark.parametrize("breaks", [0.0, 0.3, 0.7])
def test_each_atom_feels_the_same_force(breaks):
    structure = folded(*HAIRPIN)
    codes = structure.sequence.codes
    links = np.random.default_rng(0).random(len(codes) - 1) >= breaks
    positions = with_hydrogens(structure)[atoms_present(codes, links)] / 10
    ours, theirs = (
        forces(system(codes, links), positions)
        for system in (amber_system, matched_system)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-3)
