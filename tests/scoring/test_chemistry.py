from dataclasses import replace

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, tumbled

from e2efold.formats.structures import read_structure
from e2efold.molecule.chemistry import RINGS, Topology, base_frames
from e2efold.molecule.nucleotides import C1, C2, C3, C4, C5, O2, O3, OP1, SLOTS, P
from e2efold.molecule.structure import default_residue_ids
from e2efold.scoring.chemistry import chemistry_faults, clashscore


def faults_after(change):
    """The kinds of fault in a valid hairpin, once `change` has edited its atoms."""
    hairpin = folded(*HAIRPIN)
    atoms = hairpin.coordinates.copy()
    change(atoms)
    return {
        fault.kind for fault in chemistry_faults(replace(hairpin, coordinates=atoms))
    }


def test_ideal_values_are_the_textbook_ones():
    """Gelbin et al. 1996."""
    topology = Topology.of(np.array([2, 1]), np.array([True]))
    lengths = dict(
        zip(map(frozenset, topology.bonds), topology.ideal_lengths, strict=True)
    )
    textbook = {
        (O3, SLOTS + P): 1.607,
        (P, OP1): 1.485,
        (C4, C5): 1.510,
        (C2, O2): 1.413,
    }
    for atoms, length in textbook.items():
        assert lengths[frozenset(atoms)] == pytest.approx(length, abs=0.01)
    assert len(lengths) == len(topology.bonds) == 25 + 21 + 1


@pytest.mark.parametrize("rna", [HAIRPIN, DUPLEX])
def test_a_valid_model_is_valid_wherever_it_lies(rna):
    assert chemistry_faults(tumbled(folded(*rna))) == []


def test_a_mirror_image_has_every_centre_inverted():
    mirrored = folded(*HAIRPIN).moved(np.diag([1, 1, -1]), np.zeros(3))
    kinds = [fault.kind for fault in chemistry_faults(mirrored)]
    assert kinds == ["inverted stereocentre"] * 4 * len(mirrored)


@pytest.mark.parametrize(
    ("stretch", "kinds"), [(0.07, set()), (0.13, {"bad bond length"})]
)
def test_bonds_have_a_tenth_of_an_angstrom(stretch, kinds):
    def change(atoms):
        bond = atoms[0, OP1] - atoms[0, P]
        atoms[0, OP1] += stretch * bond / np.linalg.norm(bond)

    assert faults_after(change) == kinds


def test_a_bent_angle():
    def change(atoms):
        direction = (
            atoms[0, OP1] - atoms[0, P] + 0.6 * (atoms[0, OP1 + 1] - atoms[0, P])
        )
        atoms[0, OP1] = atoms[0, P] + 1.485 * direction / np.linalg.norm(direction)

    assert faults_after(change) == {"bad bond angle"}


def test_a_bent_base():
    def change(atoms):
        atoms[0, SLOTS - 1] += 0.3 * base_frames(atoms[0])[:, 2]

    assert faults_after(change) == {"bent base"}


def test_a_missing_atom():
    assert faults_after(lambda atoms: atoms[3, C1].fill(np.nan)) == {"missing atom"}


@pytest.mark.parametrize("ring", RINGS[2])
@pytest.mark.parametrize(("height", "threaded"), [(0.0, True), (1.5, False)])
def test_a_bond_through_a_ring(ring, height, threaded):
    def change(atoms):
        corners = atoms[0, list(ring)]
        normal = np.linalg.svd(corners - corners.mean(0))[2][2]
        atoms[20, [C2, O2]] = corners.mean(0) + np.outer(
            [height - 0.7, height + 0.7], normal
        )
        atoms[20, [C1, C3]] = np.nan

    assert ("bond through a ring" in faults_after(change)) == threaded


def test_overlapping_chains_clash():
    duplex = folded(*DUPLEX)
    atoms = duplex.coordinates.copy()
    atoms[12:] = atoms[:12] + 1.0
    overlapping = replace(duplex, coordinates=atoms)
    assert "clash" in {fault.kind for fault in chemistry_faults(overlapping)}
    assert clashscore(duplex) < 5 < 500 < clashscore(overlapping)


def test_an_open_link_is_a_gap_only_where_numbers_are_skipped():
    gapped = folded(*HAIRPIN).select(np.r_[:11, 15:26])
    assert chemistry_faults(gapped) == []
    renumbered = replace(gapped, residue_ids=default_residue_ids(gapped.sequence))
    assert "bad bond length at A:11 O3', A:12 P" in map(
        str, chemistry_faults(renumbered)
    )


def test_a_crystal_structure_is_valid(data):
    native = read_structure(data / "rna3d/metric_cases/01_PZ18_rhofold_native.pdb.gz")
    assert chemistry_faults(native) == []
