"""Other molecules in a map, and further copies of the RNA."""

import numpy as np
import pytest
from made_up import DUPLEX, HAIRPIN, folded, map_of

import e2efold
from e2efold.formats.sequences import read_record
from e2efold.formats.structures import write_structure
from e2efold.molecule.sequence import RnaSequence
from e2efold.molecule.structure import Structure
from e2efold.prediction.context import read_context
from e2efold.prediction.options import Options


def beside_a_hairpin(other):
    hairpin = folded(*HAIRPIN)
    atoms = np.concatenate(
        [hairpin.coordinates, other.coordinates + np.array([40, 0, 0])]
    )
    chains = hairpin.sequence.chains + other.sequence.chains
    return Structure.from_coordinates(RnaSequence(chains), atoms)


def test_an_rna_is_not_its_own_context(tmp_path):
    file, duplex = tmp_path / "all.cif", folded(*DUPLEX)
    whole = beside_a_hairpin(duplex)
    write_structure(whole, file)
    options = Options(map="a.mrc", resolution=6, context=file)
    for own in (folded(*HAIRPIN), read_record(file, "A")):
        points, (note,) = read_context(options, own)
        assert len(points) == duplex.atom_mask.sum()
        assert "the RNA's own" in note

    overlapping = folded(*HAIRPIN).moved(np.eye(3), np.ones(3))
    for other in (overlapping, read_record(HAIRPIN[0])):
        points, notes = read_context(options, other)
        assert (len(points), notes) == (whole.atom_mask.sum(), ())


def test_two_copies_are_built_with_the_pairs_of_one(short_search):
    density = map_of(beside_a_hairpin(folded(*HAIRPIN)))
    prediction = e2efold.predict(
        HAIRPIN[0],
        pairs=HAIRPIN[1],
        map=density,
        resolution=6,
        copies=2,
        minimize=False,
    )
    assert prediction.structure.sequence.chains == (HAIRPIN[0],) * 2
    assert prediction.structure.residue_ids[30] == ("B", 1, "")
    assert prediction.best.pair_agreement > 0.8
    assert str(prediction.sequence) == HAIRPIN[0]
    assert prediction.provenance.options["pairs"] == HAIRPIN[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"copies": 2}, "need a map"),
        ({"context": "a.cif"}, "need a map"),
        ({"copies": 40, "map": "a.mrc", "resolution": 6}, "the limit is 1,024"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(e2efold.InputError, match=message):
        e2efold.predict(HAIRPIN[0], **options)
