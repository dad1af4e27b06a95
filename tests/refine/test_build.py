from dataclasses import replace

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, estimate_of, folded, shaken, tumbled

import e2efold
from e2efold.errors import ChemistryError, InputError
from e2efold.formats.structures import read_structure
from e2efold.molecule.estimate import Distograms, Estimate, Restraints
from e2efold.molecule.nucleotides import ATOM_MASK, C1, C3, GLYCOSIDIC_N, O2, O5, SLOTS
from e2efold.molecule.pairs import BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import ResidueId, Structure
from e2efold.refine import amber, settling
from e2efold.refine.build import build, goal_near, repair
from e2efold.refine.settling import amber_minimized
from e2efold.scoring.base_pairs import find_base_pairs
from e2efold.scoring.chemistry import chemistry_faults
from e2efold.scoring.metrics import tm_score
from e2efold.scoring.superposition import rmsd, superposed_rmsd


def nonsense(letters, spread, seed=0):
    """What an untrained network gives: a heap of atoms and flat distributions."""
    sequence, random = RnaSequence.from_string(letters), np.random.default_rng(seed)
    length = len(sequence)
    atoms = random.normal(0, spread, (length, 1, 3)) + random.normal(
        size=(length, SLOTS, 3)
    )
    atoms[~ATOM_MASK[sequence.codes]] = np.nan
    restraints = Restraints(
        Distograms(
            np.full((5, 1, 40), -np.log(40), np.float32),
            np.zeros((length, length), int),
        ),
        np.full((length, 7, 36), -np.log(36), np.float32),
    )
    structure = Structure.from_coordinates(sequence, atoms)
    return Estimate(structure, np.zeros((length, length)), restraints)


@pytest.mark.parametrize("rna", [HAIRPIN, DUPLEX])
@pytest.mark.parametrize("minimize", [True, False])
def test_true_restraints_give_the_structure_back(rna, minimize):
    truth = folded(*rna)
    model = build(estimate_of(truth, deviation=2.0), minimize=minimize)
    assert chemistry_faults(model) == []
    assert find_base_pairs(model) == BasePairs.from_dot_bracket(rna[1])
    assert superposed_rmsd(model.coordinates, truth.coordinates) < 1.0


def test_the_same_seed_gives_the_same_atoms():
    estimate = estimate_of(folded(*HAIRPIN))
    first, second = (build(estimate, seed=3).coordinates for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "letters", ["A", "GC", "G&C", "UUUUU", "ACGU&A&GG", "CAG" * 12]
)
@pytest.mark.parametrize("spread", [0.0, 8.0])
@pytest.mark.parametrize("tethered", [True, False])
def test_even_nonsense_becomes_a_molecule(letters, spread, tethered):
    estimate = nonsense(letters, spread)
    if tethered:
        estimate = replace(estimate, restraints=None)
    assert chemistry_faults(build(estimate, minimize=len(letters) < 10)) == []


def test_impossible_pairs_do_not_break_the_chain():
    estimate = nonsense("GCGCGCGC", 5.0)
    pairs = BasePairs.from_pairs(8, [(0, 1), (2, 5), (3, 6), (4, 7)])
    model = build(replace(estimate, pair_probabilities=pairs.matrix), minimize=False)
    assert chemistry_faults(model) == []


@pytest.mark.parametrize("tethered", [True, False])
def test_a_prediction_is_one_chain_whatever_its_numbers(tethered):
    estimate = estimate_of(folded(*HAIRPIN))
    ids = tuple(ResidueId("X", 10 * k) for k in range(len(estimate.structure)))
    rough = replace(estimate.structure, residue_ids=ids)
    restraints = None if tethered else estimate.restraints
    model = build(
        replace(estimate, structure=rough, restraints=restraints), minimize=False
    )
    assert model.residue_ids == ids
    assert model.bonded.all()


def test_an_invalid_model_is_never_returned(monkeypatch):
    monkeypatch.setattr(settling, "fold", lambda goal, start, *_: start)
    with pytest.raises(ChemistryError, match=r"still not valid: .*bad bond length"):
        build(estimate_of(folded(*HAIRPIN)))


@pytest.mark.parametrize("shift", [0.0, 9000.0])
def test_repair_stays_in_place(shift):
    truth = tumbled(folded(*HAIRPIN)).moved(np.eye(3), np.full(3, shift))
    model = repair(shaken(truth, 0.5))
    assert chemistry_faults(model) == []
    assert rmsd(model.coordinates, truth.coordinates) < 0.5


def test_repair_adds_atoms_and_leaves_gaps_open():
    truth = folded(*HAIRPIN).select(np.r_[:11, 15:26])
    atoms = truth.coordinates.copy()
    atoms[0, :O5] = atoms[:, O2] = atoms[5, GLYCOSIDIC_N:] = atoms[8, C1:] = np.nan
    model = repair(replace(truth, coordinates=atoms))
    assert chemistry_faults(model) == []
    assert list(np.flatnonzero(~model.bonded)) == [10]
    assert rmsd(model.coordinates, truth.coordinates) < 0.5


def test_repair_names_a_residue_of_unknown_base():
    hairpin = folded(*HAIRPIN)
    sequence = RnaSequence(("GGN" + hairpin.sequence.letters[3:],))
    with pytest.raises(InputError, match="A:3"):
        repair(replace(hairpin, sequence=sequence))


def test_repair_refuses_a_trace():
    hairpin = folded(*HAIRPIN)
    atoms = np.where(np.arange(SLOTS)[:, None] == C3, hairpin.coordinates, np.nan)
    with pytest.raises(InputError, match="only a trace"):
        repair(replace(hairpin, coordinates=atoms))


@pytest.mark.parametrize(
    "letters", ["A", "ACG", "U" * 60, "CAG" * 15, "GGGC" + "A" * 50 + "GCCC", "A&U&G"]
)
def test_odd_rnas_are_predicted_with_valid_chemistry(letters):
    prediction = e2efold.predict(letters, templates="none")
    assert chemistry_faults(prediction.structure) == []


def test_rhofolds_models_become_valid_and_stay_as_accurate(data):
    losses = []
    for case in ("01_PZ18", "06_PZ3", "09_R1107"):
        model, native = (
            read_structure(data / f"rna3d/metric_cases/{case}_rhofold_{kind}.pdb.gz")
            for kind in ("pred", "native")
        )
        repaired = repair(model)
        assert len(chemistry_faults(model)) > 40
        assert chemistry_faults(repaired) == []
        before, after = (
            tm_score(s.coordinates[:, C3], native.coordinates[:, C3])
            for s in (model, repaired)
        )
        losses.append(before - after)
    assert np.mean(losses) < 0.02


def test_minimisation_is_undone_only_where_it_does_harm(monkeypatch):
    helix = folded(*HAIRPIN)
    spoiled = helix.coordinates + 0.2
    spoiled[0, O2] += 1.5
    monkeypatch.setattr(
        amber, "minimized", lambda *_: replace(helix, coordinates=spoiled)
    )
    model, faults = amber_minimized(helix, goal_near(helix))
    assert faults == chemistry_faults(model) == []
    np.testing.assert_allclose(model.coordinates[0], helix.coordinates[0])
    np.testing.assert_allclose(model.coordinates[12], spoiled[12])
