import numpy as np
import pytest
import RNA

from e2efold.errors import InputError
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.dms import pairing_costs
from e2efold.secondary.fold import debfold
from e2efold.secondary.quadruplex import quadruplex_notes
from e2efold.secondary.result import energy_lines

SWITCH = "GGCAGCAAAAGCUGCCAAAAGGCAGC"
EARLY, LATE = "((((((....))))))..........", "..........((((((....))))))"


def fold(text, **evidence):
    return debfold(RnaSequence.from_string(text), **evidence)


@pytest.mark.parametrize("target", [EARLY, LATE, "." * 26])
def test_the_figures_are_viennas_own_whatever_the_evidence(target):
    compound = RNA.fold_compound(SWITCH)
    compound.pf()
    result = fold(SWITCH, target=target, shape=np.r_[np.full(6, 2.0), np.zeros(20)])
    assert result.dot_bracket == LATE
    assert result.free_energy == pytest.approx(compound.eval_structure(LATE))
    scores = result.target
    assert scores.probability == pytest.approx(compound.pr_structure(target), rel=1e-3)
    assert scores.ensemble_defect == pytest.approx(compound.ensemble_defect(target))
    assert scores.free_energy == pytest.approx(compound.eval_structure(target))


@pytest.mark.parametrize("text", ["GGGACC&GGUCCC", "GGAUCC&GGAUCC"])
def test_a_duplexs_probability_is_its_share_of_all_structures(text):
    folds = RNA.fold_compound(text).subopt(800)
    weights = np.exp(-np.array([one.energy for one in folds]) / 0.61632)
    found = fold(text, target="((((((&))))))").target.probability
    assert found == pytest.approx(weights.max() / weights.sum(), abs=0.05)


def test_an_unbound_chain_is_explained():
    result = fold("GGGGAAAACCCC&AAAAAA", target="((((....))))&......")
    assert result.target.probability == 0
    assert result.target.ensemble_defect < 0.2
    assert "unbound" in result.notes[-1]


def test_a_pseudoknot_gets_no_probability_and_says_what_its_energy_omits():
    text = "GGCGCAGUGGGCUAGCGCCACUCAAAAGGCCCAU"
    marks = "(((((..[[[[[[.)))))........]]]]]]."
    result = fold(text, target=marks, constraints=marks)
    assert result.target.probability is None
    assert result.target.ensemble_defect < 0.15
    assert "without the pseudoknot" in energy_lines(result.to_json())[0]


def test_a_target_of_another_length_is_refused():
    with pytest.raises(InputError, match="The target ends at position 5"):
        fold(SWITCH, target="(...)")


@pytest.mark.parametrize("structure", [EARLY, LATE])
@pytest.mark.parametrize("scale", [1, 0.05])
def test_dms_data_choose_between_two_folds(structure, scale):
    exposed = [a == "." and b in "AC" for a, b in zip(structure, SWITCH, strict=True)]
    assert fold(SWITCH, dms=np.where(exposed, 1, 0.02) * scale).dot_bracket == structure


def test_dms_favours_quiet_bases_and_spares_those_without_data():
    quiet, missing, reactive, extreme = pairing_costs(np.array([0, np.nan, 0.9, 30]))
    assert -2 < quiet < -1 < missing == 0 < 1 < reactive <= extreme < 3


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("AAGGGUUAGGGUUAGGGUUAGGGAA", "3-23"),
        ("ACAC&GGAGGAGGAGG", "5-15"),
        ("GGGUUAGGGUUAGGG", None),
        ("GGGAGGGACA&GGGAGGG", None),
        ("GGCGGCGGCGG", None),
    ],
)
def test_a_quadruplex_is_noted(text, places):
    notes = quadruplex_notes(RnaSequence.from_string(text))
    assert [note.split()[1] for note in notes] == ([places] if places else [])
    assert fold(text).notes == notes
