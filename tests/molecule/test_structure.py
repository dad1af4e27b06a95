import numpy as np
from made_up import DUPLEX, folded, tumbled

from e2efold.molecule.geometry import dihedral


def test_a_clockwise_quarter_turn_is_plus_90_degrees():
    points = np.array([[1, 0, 0], [0, 0, 0], [0, 0, 1], [0, 1, 1]], dtype=float)
    assert np.isclose(dihedral(*points), np.pi / 2)


def test_torsions_ignore_motion_and_stop_at_chain_ends():
    duplex = folded(*DUPLEX)
    torsions = duplex.torsions()
    np.testing.assert_allclose(tumbled(duplex).torsions(), torsions, atol=1e-4)
    assert np.flatnonzero(np.isnan(torsions[:, 0])).tolist() == [0, 12]
    assert np.flatnonzero(np.isnan(torsions[:, 5])).tolist() == [11, 23]


def test_a_selection_keeps_chains_and_numbers():
    part = folded(*DUPLEX).select(np.array([2, 3, 4, 20, 21]))
    assert str(part.sequence) == "CAU&UG"
    assert [residue[:2] for residue in part.residue_ids[2:4]] == [("A", 5), ("B", 9)]
    assert part.bonded.tolist() == [True, True, False, True]
