"""The user's distance ranges: reading them, checking them and folding under them."""

import numpy as np
import pytest
from made_up import HAIRPIN, estimate_of, folded

from e2efold.errors import InputError
from e2efold.formats.restraints import parse_restraints, read_restraints
from e2efold.molecule.estimate import DISTANCE_CENTRES
from e2efold.molecule.nucleotides import C1
from e2efold.molecule.restraints import AtomId, Restraint
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import default_residue_ids
from e2efold.network.interface import Evidence
from e2efold.prediction.ranges import read_ranges
from e2efold.prediction.restraining import favoured_pairs, with_ranges
from e2efold.refine.build import build
from e2efold.refine.kinematics import SITES
from e2efold.refine.ranges import RangeWalls
from e2efold.scoring.chemistry import chemistry_faults

EXPECTED = (
    Restraint(AtomId(None, 3), AtomId("A", 12, "", "N1"), 0.0, 8.5),
    Restraint(AtomId("A", 4, "B"), AtomId("B", -2, "", "O2'"), 5.0, 12.0),
)


def ranges(text, letters=HAIRPIN[0]):
    sequence = RnaSequence.from_string(letters)
    return read_ranges(parse_restraints(text), sequence, default_residue_ids(sequence))


@pytest.mark.parametrize(
    "text",
    [
        "first\tsecond\tmin\tmax\n3\tA:12@N1\t0\t8.5\nA:4B\tB:-2@O2'\t5\t12\n",
        "3 A:12@N1 0 8.5  # a cross-link\r\n\r\nA:4B /B:-2@O2* 5 12\r\n",
        "UV\nMax (Å);Min;First;Second\n8,5;0;3.0;A:12@n1\n12;5;A:4B;B:-2@O2\u2019\n",
        'first,second,min,max,why\n3,A:12@N1,,8.5,UV\n"A:4B","B:-2@O2\'",5,12\n',
    ],
)
def test_a_table_is_read_however_it_was_saved(text):
    assert parse_restraints(text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 9 5", "line 1 has 3 cells"),
        ("1,9,0,8,5", "line 1 has 5 cells"),
        ("1 9 0 5\n1 nine 0 5", "line 2: 'nine' is not like"),
        ("1 9 0 far", "'far' is not a distance"),
        ("1 9 8 5", "needs 0 ≤ min ≤ max"),
        ("1 9 nan 5", "needs 0 ≤ min ≤ max"),
        ("first second min max", "holds no restraints"),
        ("1 31 0 5", "31@C1', but there is no such residue"),
        ("1 3@N9 0 5", "C has no such atom"),
        ("4 4 0 5", "joins an atom to itself"),
        ("4 20 0 0.5", "shorter than atoms can touch"),
        ("4 20 0 8\n20 4 15 20", r"A:20@C1' to A:4@C1' \(15-20 Å\) cannot.*0-8 Å"),
        ("1 15 0 8\n15 29 0 8\n1 29 30 40", "within 16.0 Å by A:1@C1' to A:15"),
        ("4 6 40 50", "by the chain between A:4@C1' and A:6@C1'"),
    ],
)
def test_a_bad_restraint_is_refused_by_its_place(text, message):
    with pytest.raises(InputError, match=message):
        ranges(text)


def test_a_number_that_two_chains_have_needs_its_chain():
    with pytest.raises(InputError, match="say which chain, of A, B"):
        ranges("1 B:2 0 9", "GGCC&GGCC")


def test_too_many_are_refused():
    with pytest.raises(InputError, match="the limit is 1,000"):
        read_restraints(EXPECTED * 501)


@pytest.mark.parametrize("seed", range(3))
def test_a_real_models_own_distances_never_contradict_each_other(seed):
    hairpin, random = folded(*HAIRPIN), np.random.default_rng(seed)
    rows = []
    for i, j in (random.choice(30, 2, replace=False) for _ in range(60)):
        apart = np.linalg.norm(np.subtract(*hairpin.coordinates[[i, j], [0, C1]]))
        rows.append(f"{i + 1}@P {j + 1} {apart} {apart}")
    assert not ranges("\n".join(rows)).report(hairpin).unmet


def test_the_walls_have_the_gradient_of_their_energy():
    walls = RangeWalls(ranges("1 9 0 3\n25 9 30 40"), np.ones(30))
    random = np.random.default_rng(0)
    points, step = random.normal(0, 5, (2, 3, 30 * SITES, 1))
    gradient = np.zeros_like(points)
    walls(points, gradient)
    up, down = (walls(points + h * step, 0 * points)[0] for h in (1e-3, -1e-3))
    assert (up - down) / 2e-3 == pytest.approx((gradient * step).sum(), rel=0.02)


def test_a_restraint_reshapes_the_distograms_and_the_fold():
    hairpin, wanted = folded(*HAIRPIN), ranges("30 18 0 12")
    assert wanted.report(hairpin).unmet[0].excess > 10
    plain = estimate_of(hairpin, blur=0.25)
    estimate = with_ranges(plain, wanted)
    before, after = (
        np.exp(own.restraints.distances.between(28, 17)[1]) @ DISTANCE_CENTRES
        for own in (plain, estimate)
    )
    assert after < before - 3
    built = build(estimate, minimize=False)
    assert not wanted.report(built).unmet and not chemistry_faults(built)


def test_contacts_favour_the_pairs_beside_them_and_a_hydrogen_bond_states_one():
    before = np.zeros((30, 30), np.float32)
    before[[1, 1, 5], [24, 20, 20]] = 0.1, 0.6, 0.3
    evidence = Evidence(RnaSequence((HAIRPIN[0],)), before + before.T)
    after = favoured_pairs(evidence, ranges("3 26 0 12\n7@N3 20@N1 2.5 3.2"))
    assert after[1, 24] > 0.5 > after[1, 20]
    assert after[6, 19] == after[19, 6] == 1
    assert after.sum(1).max() <= 1
