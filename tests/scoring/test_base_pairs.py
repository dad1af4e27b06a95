from dataclasses import replace

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, shaken
from scipy.spatial.transform import Rotation

from e2efold.formats.structures import read_structure
from e2efold.molecule.chemistry import IDEAL_BASES, ideal_partner
from e2efold.molecule.geometry import unit
from e2efold.molecule.nucleotides import WATSON_CRICK_N
from e2efold.molecule.pairs import CANONICAL_PAIRS, BasePairs
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.scoring.base_pairs import find_base_pairs


def pair_of(bases):
    sequence = RnaSequence(tuple(bases))
    atoms = [IDEAL_BASES[sequence.codes[0]], ideal_partner(*sequence.codes)]
    return Structure.from_coordinates(sequence, np.array(atoms))


@pytest.mark.parametrize("bases", CANONICAL_PAIRS)
def test_only_a_flat_cis_pair_counts(bases):
    pair = pair_of(bases)
    assert find_base_pairs(pair).pairs == ((0, 1),)

    first, second = pair.coordinates
    edge = second[WATSON_CRICK_N]
    flip = Rotation.from_rotvec(np.pi * unit(edge - first[WATSON_CRICK_N])).as_matrix()
    trans, stacked = (second - edge) @ flip.T + edge, second + np.array([0, 0, 3.3])
    for other in (trans, stacked, second * np.nan):
        apart = replace(pair, coordinates=np.array([first, other]))
        assert find_base_pairs(apart).pairs == ()


@pytest.mark.parametrize("rna", [HAIRPIN, DUPLEX])
@pytest.mark.parametrize("noise", [0, 0.25])
def test_a_helix_even_when_loosely_modelled(rna, noise):
    found = find_base_pairs(shaken(folded(*rna), noise))
    assert found == BasePairs.from_dot_bracket(rna[1])


def test_trna_has_its_cloverleaf_and_elbow(data):
    trna = read_structure(data / "rna3d" / "natives_raw" / "1EHZ.cif.gz")
    pairs = find_base_pairs(trna)
    assert [len(stem) for stem in pairs.stems()] == [7, 4, 1, 4, 5]
    assert pairs.layers()[1].pairs == ((18, 55),)
