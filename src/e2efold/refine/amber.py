"""Restrained minimisation in the AMBER force field (OL3), through OpenMM."""

from dataclasses import replace

import numpy as np
import openmm
from openmm import unit

from e2efold.molecule import geometry
from e2efold.molecule.chemistry import (
    IDEAL_BASES,
    STEREOCENTRES,
)
from e2efold.molecule.nucleotides import (
    C4,
    C5,
    GLYCOSIDIC_N,
    O5,
    SLOTS,
)
from e2efold.molecule.structure import Structure
from e2efold.refine.force_field import amber_system
from e2efold.refine.hydrogens import atoms_present, with_hydrogens
from e2efold.refine.kinematics import lay_on
from e2efold.refine.suites import SUITE_TORSIONS

ITERATIONS = 25
"""Few, since the springs hold the fold and only local strain is to be relieved."""
STIFFNESS = 3.0
"""Of those springs, in kcal/mol/Å²."""
CHIRAL_BARRIER = 2000.0
"""In kJ/mol: far above any in AMBER, in which a clash can invert a stereocentre."""
SUITE_BARRIER = 600.0
"""In kJ/mol. With no water or ions, AMBER would twist suites out of shape."""


def minimized(structure: Structure, links: np.ndarray) -> Structure:
    """Relax a complete structure whose heavy atoms are held by springs.

    `links` (L - 1,) tells which residues are bonded.
    One CPU thread does the work, because only that gives the same result every time.
    """
    codes = structure.sequence.codes
    present = atoms_present(codes, links)
    positions, heavy = with_hydrogens(structure)[present] / 10, present[:, :SLOTS]
    particles = (present.cumsum().reshape(present.shape) - 1)[:, :SLOTS]
    system = amber_system(codes, links)
    system.addForce(_springs(particles[heavy], positions))
    for fours, barrier in [
        (particles[:, STEREOCENTRES], CHIRAL_BARRIER),
        (particles.ravel()[_backbone(links)], SUITE_BARRIER),
    ]:
        system.addForce(_held_torsions(fours.reshape(-1, 4), positions, barrier))
    platform = openmm.Platform.getPlatformByName("CPU")
    context = openmm.Context(
        system, openmm.VerletIntegrator(0.001), platform, {"Threads": "1"}
    )
    context.setPositions(positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=ITERATIONS)
    relaxed = context.getState(getPositions=True).getPositions(asNumpy=True)

    atoms = np.full_like(structure.coordinates, np.nan)
    atoms[heavy] = relaxed.value_in_unit(unit.angstrom)[particles[heavy]]
    atoms = _finished(structure, atoms, np.append(True, ~links))
    return replace(structure, coordinates=atoms)


def _finished(before: Structure, atoms: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Put the 5' phosphates back, and flatten the bases, which AMBER lets bend."""
    stumps = np.full_like(atoms[starts], np.nan)
    stumps[:, [O5, C5, C4]] = atoms[starts][:, [O5, C5, C4]]
    atoms[starts, :O5] = lay_on(before.coordinates[starts], stumps)[:, :O5]
    bases = lay_on(IDEAL_BASES[before.sequence.codes], atoms)
    atoms[:, GLYCOSIDIC_N:] = bases[:, GLYCOSIDIC_N:]
    return atoms


def _springs(atoms: np.ndarray, positions: np.ndarray) -> openmm.Force:
    constant = STIFFNESS * 418.4 / 2  # in kJ/mol/nm²
    force = openmm.CustomExternalForce(f"{constant} * ((x-a)^2 + (y-b)^2 + (z-c)^2)")
    for name in "abc":
        force.addPerParticleParameter(name)
    for atom in atoms.tolist():
        force.addParticle(atom, positions[atom].tolist())
    return force


def _backbone(links: np.ndarray) -> np.ndarray:
    """The atoms (n, 4) of the torsions of each suite."""
    return SLOTS * np.flatnonzero(links)[:, None, None] + SUITE_TORSIONS


def _held_torsions(
    atoms: np.ndarray, positions: np.ndarray, barrier: float
) -> openmm.Force:
    force = openmm.PeriodicTorsionForce()
    angles = geometry.dihedral(*positions[atoms.T])
    for four, angle in zip(atoms.tolist(), angles.tolist(), strict=True):
        force.addTorsion(*four, 1, angle + np.pi, barrier)
    return force
