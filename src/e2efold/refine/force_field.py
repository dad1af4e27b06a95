"""AMBER's force field for RNA (OL3), as an OpenMM system.

OpenMM takes as long to match a long RNA to its templates as to minimise it. So it
matches each kind of residue once, and their terms are repeated along the chain.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import openmm
from openmm import app, unit

from e2efold.molecule.chemistry import ELEMENTS, Topology
from e2efold.molecule.nucleotides import SLOTS
from e2efold.molecule.sequence import BASES, RnaSequence
from e2efold.refine.hydrogens import ALL_SLOTS, CARRIERS, atoms_present

CUTOFF = 0.7 * unit.nanometer
"""Of non-bonded forces. Longer ones cost twice the time, and change no score."""
ONE_FOUR_SCALES = (1 / 1.2, 1 / 2)
"""AMBER's, of the Coulomb and the Lennard-Jones forces across three bonds."""
EVERY_KIND = RnaSequence.from_string("&".join(f"{3 * b}&{b}" for b in BASES))
"""Each base at a chain's start, middle and end, and alone."""
_TERMS = {
    openmm.NonbondedForce: ("Particle", 0),
    openmm.HarmonicBondForce: ("Bond", 2),
    openmm.HarmonicAngleForce: ("Angle", 3),
    openmm.PeriodicTorsionForce: ("Torsion", 4),
}
"""What OpenMM calls the terms of each force, and how many atoms it lists for one."""


class _Terms(NamedTuple):
    """Those of one force that end in one kind of residue."""

    slots: np.ndarray
    """Shape (n, atoms). Negative in the residue before, which counts on to this one."""
    parameters: list[list[float]]


def amber_system(codes: np.ndarray, links: np.ndarray) -> openmm.System:
    """Its particles are the `atoms_present`, in order."""
    present = atoms_present(codes, links)
    particles, kinds = present.cumsum() - 1, _kinds(codes, links).tolist()
    system, forces = openmm.System(), {kind: kind() for kind in _TERMS}
    for _ in range(present.sum()):
        system.addParticle(1.0)  # a minimiser ignores masses
    bonds: list[list[int]] = []
    for kind, (name, _) in _TERMS.items():
        add, known = getattr(forces[kind], f"add{name}"), _reference()[kind]
        for residue, (slots, parameters) in enumerate(known[k] for k in kinds):
            atoms = particles[residue * ALL_SLOTS + slots].tolist()
            for own, values in zip(atoms, parameters, strict=True):
                add(*own, *values)
            bonds += atoms if name == "Bond" else []
        system.addForce(forces[kind])
    nonbonded = forces[openmm.NonbondedForce]
    nonbonded.createExceptionsFromBonds(bonds, *ONE_FOUR_SCALES)
    nonbonded.setNonbondedMethod(nonbonded.CutoffNonPeriodic)
    nonbonded.setCutoffDistance(CUTOFF)
    return system


def matched_system(codes: np.ndarray, links: np.ndarray) -> openmm.System:
    """The same, by OpenMM's own templates."""
    present, topology = atoms_present(codes, links), app.Topology()
    chain, atoms = topology.addChain(), {}
    bonds = [*map(tuple, _in_all_slots(Topology.of(codes, links).bonds))]
    for k, code in enumerate(codes):
        residue, first = topology.addResidue(BASES[code], chain), k * ALL_SLOTS
        for slot in np.flatnonzero(present[k]):
            symbol = ELEMENTS[code, slot] if slot < SLOTS else "H"
            element = app.element.get_by_symbol(symbol)
            atoms[first + slot] = topology.addAtom("", element, residue)
        bonds += [(first + a, first + h) for h, a in enumerate(CARRIERS[code], SLOTS)]
    for a, b in bonds:
        if a in atoms and b in atoms:
            topology.addBond(atoms[a], atoms[b])
    return app.ForceField("amber14/RNA.OL3.xml").createSystem(
        topology, app.CutoffNonPeriodic, CUTOFF, removeCMMotion=False
    )


def _in_all_slots(atoms: np.ndarray) -> np.ndarray:
    return atoms + atoms // SLOTS * (ALL_SLOTS - SLOTS)


def _kinds(codes: np.ndarray, links: np.ndarray) -> np.ndarray:
    """A number for each residue, from its base and its two links."""
    return 4 * codes + 2 * np.r_[False, links] + np.r_[links, False]


@cache
def _reference() -> dict[type, dict[int, _Terms]]:
    """Each force's terms, by the kind of residue."""
    codes, links = EVERY_KIND.codes, EVERY_KIND.linked
    places, reference = np.flatnonzero(atoms_present(codes, links)), {}
    system = matched_system(codes, links)
    for force in system.getForces():
        atoms, parameters = zip(*_terms_of(force), strict=True)
        slots = places[np.array(atoms)]
        owners, listed = slots.max(1) // ALL_SLOTS, _TERMS[type(force)][1]
        reference[type(force)] = {
            kind: _Terms(
                slots[owners == k, :listed] - k * ALL_SLOTS,
                [parameters[n] for n in np.flatnonzero(owners == k)],
            )
            for k, kind in enumerate(_kinds(codes, links).tolist())
        }
    return reference


def _terms_of(force: openmm.Force) -> Iterator[tuple[list[int], list[float]]]:
    """The atoms and parameters of each, but for torsions that have no barrier."""
    name, listed = _TERMS[type(force)]
    for k in range(getattr(force, f"getNum{name}s")()):
        own = getattr(force, f"get{name}Parameters")(k)
        values = [v / v.unit if unit.is_quantity(v) else v for v in own[listed:]]
        if name != "Torsion" or values[-1]:
            yield own[:listed] or [k], values
