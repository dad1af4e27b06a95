import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, tumbled
from motifs import together

from e2efold.formats.structures import read_structure
from e2efold.molecule.geometry import unit
from e2efold.molecule.nucleotides import C1, C4, SLOTS, P
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.scoring.entanglement import HAIRPIN as THROUGH_HAIRPIN
from e2efold.scoring.entanglement import HELIX, KNOT, find_entanglements
from e2efold.scoring.knots import knot_determinant


def strand(corners):
    """A bare backbone along a path, with 3 Å from each P or C4' to the next."""
    corners = np.array(corners)
    along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    places = 3.0 * np.arange(along[-1] // 6 * 2)
    points = np.column_stack([np.interp(places, along, x) for x in corners.T])
    atoms = np.full((len(points) // 2, SLOTS, 3), np.nan)
    atoms[:, [P, C4]] = points.reshape(-1, 2, 3)
    return Structure.from_coordinates(RnaSequence(("A" * len(atoms),)), atoms)


def torus_curve(around, through):
    """Cut open on its outside, with a long tail at each end."""
    t = np.linspace(0.05, 2 * np.pi - 0.05, 200)
    radius = 24 + 10 * np.cos(through * t)
    x, y = radius * np.cos(around * t), radius * np.sin(around * t)
    curve = np.column_stack([x, y, 10 * np.sin(through * t)])
    return np.vstack([curve[0] + (120, 30, 0), curve, curve[-1] + (120, -30, 0)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("windings", "determinant"), [((2, 1), 1), ((1, 5), 1), ((2, 3), 3), ((2, 5), 5)]
)
def test_torus_knots_have_their_determinants(windings, determinant, seed):
    points = tumbled(strand(torus_curve(*windings)), seed).coordinates[:, C4]
    points = points + np.random.default_rng(seed).normal(0, 0.5, points.shape)
    assert knot_determinant(points) == determinant


def test_a_knot_is_named_without_its_tails():
    chain = tumbled(strand(torus_curve(2, 3)))
    (knot,) = find_entanglements(chain)
    assert knot.kind == KNOT
    assert 15 < knot.residues[0] < 40
    assert 15 < len(chain) - knot.residues[-1] < 40


def test_nothing_is_guessed_across_a_gap():
    chain = tumbled(strand(torus_curve(2, 3)))
    middle = len(chain) // 2
    assert not find_entanglements(
        chain.select(np.r_[: middle - 3, middle : len(chain)])
    )


@pytest.mark.parametrize(
    ("ring", "kind", "words"),
    [
        ([4, 5, 20, 21], HELIX, "through A:5-6 and A:21-22"),
        (list(range(10, 16)), THROUGH_HAIRPIN, "through A:11-16"),
    ],
)
def test_a_strand_through_a_ring_and_one_that_turns_back(ring, kind, words):
    hairpin = folded(*HAIRPIN)
    rim = hairpin.coordinates[ring][:, [C1, C4]].reshape(-1, 3)
    centre = rim.mean(axis=0)
    _, aside, normal = np.linalg.svd(rim - centre)[2]
    through = strand([centre - 9.5 * normal, centre + 12 * normal])
    found = find_entanglements(tumbled(together(hairpin, through)))
    (fault,) = [fault for fault in found if words in fault.atoms]
    assert (fault.kind, fault.residues[0] >= 30) == (kind, True)
    assert fault.residues[1:] == tuple(ring)

    ends = [centre - 12 * normal + side * unit(aside) for side in (-0.3, 0.3)]
    bight = strand([ends[0], centre + 6 * normal, ends[1]])
    assert not any(
        words in f.atoms for f in find_entanglements(together(hairpin, bight))
    )


@pytest.mark.parametrize("rna", [HAIRPIN, DUPLEX])
def test_a_helix_is_not_entangled(rna):
    assert find_entanglements(folded(*rna)) == []


def test_tangled_predictions(data):
    folder = data / "faults" / "knotted-model"
    knotted, threaded = (
        find_entanglements(read_structure(folder / name))
        for name in ("knot.cif.gz", "threaded.cif.gz")
    )
    assert [fault.kind for fault in knotted] == [KNOT, THROUGH_HAIRPIN]
    assert [fault.residues for fault in threaded] == [(282, 239, 240, 257, 258)]
