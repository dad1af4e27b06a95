"""A floor under the accuracy of the packaged model, on RNAs whose shape is known."""

from functools import cache

import numpy as np
import pytest
from made_up import DUPLEX, designed, folded

import e2efold
from e2efold.molecule.interactions import Pair
from e2efold.molecule.nucleotides import C3
from e2efold.prediction.report import confidence_fields
from e2efold.scoring.annotation import find_pairs
from e2efold.scoring.backbone import suite_names, suiteness
from e2efold.scoring.chemistry import chemistry_faults
from e2efold.scoring.metrics import lddt, tm_score

TRNA = "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA"
MADE_UP_TRNA = (
    "GGCUCAGUAGCUCAGUUGGUAGAGCAGUCGACUCAUAAUCGACAGGUCGCAGGUUCGAUUCCUGCCUGAGCCACCA"
)
"""Other stems on the same scaffold."""


@cache
def predicted(letters, pairs=None):
    return e2efold.predict(letters, pairs=pairs, templates="none", minimize=False).best


def test_a_duplex_is_an_a_form_helix():
    model, helix = predicted(DUPLEX[0]).structure, folded(*DUPLEX)
    assert lddt(model.coordinates, helix.coordinates).overall > 0.9


def test_a_tandem_of_g_and_a_is_sheared_and_a_uncg_loop_has_its_suites():
    model = predicted("GGCAUGGCGAGCCUUCGGGCGAGCCAUGCC").structure
    assert {Pair(8, 21, "tSH", False), Pair(9, 20, "tHS", False)} <= set(
        find_pairs(model)
    )
    assert suite_names(model)[14:16] == ("1z", "2[")


def test_two_trnas_have_one_fold_and_its_tertiary_pairs():
    first, second = (predicted(letters).structure for letters in (TRNA, MADE_UP_TRNA))
    assert tm_score(first.coordinates[:, C3], second.coordinates[:, C3]) > 0.7
    known = {(7, 13, "tWH"), (14, 47, "tWW"), (53, 57, "tWH"), (8, 22, "tHH")}
    assert len(known & {pair[:3] for pair in find_pairs(second)}) >= 3


@pytest.mark.parametrize("length", [60, 180])
def test_given_pairs_form_on_a_sound_backbone(length):
    sample = predicted(*designed(length))
    assert sample.pair_agreement >= 0.98
    assert chemistry_faults(sample.structure) == []
    suites = suiteness(sample.structure)
    assert np.mean(suites == 0) <= 0.04
    assert suites.mean() >= 0.55


def test_the_verdict_tells_a_known_fold_from_well_made_helices():
    known, guessed = predicted(MADE_UP_TRNA), predicted(*designed(180))
    assert known.ptm > 0.55
    assert guessed.ptm < 0.45
    verdicts = [
        dict(confidence_fields(s.to_dict()))["Expected TM"] for s in (known, guessed)
    ]
    assert "very likely right" in verdicts[0]
    assert "right" not in verdicts[1]


def test_samples_are_ranked_by_the_tm_score_to_expect():
    made = e2efold.predict(designed(44)[0], samples=3, templates="none", minimize=False)
    scores = [sample.ptm for sample in made.samples]
    assert scores == sorted(scores, reverse=True)
    assert len(set(scores)) == 3
    assert made.to_dict()["ptm"] == round(made.ptm, 3)


def test_a_trna_with_mismatches_in_two_stems_keeps_its_shape():
    mutant = TRNA[:26] + "GGGA" + TRNA[30:65] + "UCC" + TRNA[68:]
    models = [predicted(own).structure.coordinates[:, C3] for own in (mutant, TRNA)]
    assert tm_score(*models) > 0.7
