import subprocess
import sys

import numpy as np
import pytest
import RNA

from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary import windows
from e2efold.secondary.fold import debfold
from e2efold.secondary.thermodynamics import (
    FoldingProblem,
    ensemble_probabilities,
    minimum_energy_pairs,
)
from e2efold.secondary.vienna import PARAMETER_SETS

LETTERS = "UUCCGCUCCGUGCUGCUUUUCGUGCACGUUCUCUGAGCUGACUACUAGAUUCACGU"


def problem(text, **known):
    return FoldingProblem(RnaSequence.from_string(text), **known)


def fold_plainly(text, parameter_set, shape=None):
    """ViennaRNA as its manual shows it, switching the process-wide parameters."""
    getattr(RNA, f"params_load_RNA_{parameter_set}")()
    try:
        compound = RNA.fold_compound(text)
        if shape is not None:
            compound.sc_add_SHAPE_deigan([-999.0, *shape], 1.8, -0.6)
        structure, energy = compound.mfe()
        compound.exp_params_rescale(energy)
        compound.pf()
        upper = np.array(compound.bpp())[1:, 1:]
        return structure, upper + upper.T
    finally:
        RNA.params_load_RNA_Turner2004()


@pytest.mark.parametrize(
    "text", [LETTERS, LETTERS[:20] + "&" + LETTERS[20:], "GC" * 60]
)
def test_each_parameter_set_gives_viennas_own_result(text):
    ensembles = ensemble_probabilities(problem(text))
    for name, probabilities in zip(PARAMETER_SETS, ensembles, strict=True):
        structure, expected = fold_plainly(text, name)
        np.testing.assert_allclose(probabilities, expected, atol=1.1e-3)
        assert minimum_energy_pairs(problem(text), name).dot_bracket() == structure


def test_the_sets_differ():
    turner, andronescu, langdon = ensemble_probabilities(problem(LETTERS))
    assert abs(turner - andronescu).max() > 0.1 < abs(turner - langdon).max()


HOST = """
import RNA, pathlib, sys
from e2efold.molecule.sequence import RnaSequence
from e2efold.secondary.fold import debfold

def state():
    RNA.params_save("state.par")
    details = RNA.md()
    return (
        pathlib.Path("state.par").read_text(),
        RNA.last_parameter_file() or "",
        RNA.fold(sys.argv[1]),
        (details.option_string(), details.helical_rise, details.salt),
    )

{setup}
before = state()
result = debfold(RnaSequence((sys.argv[1],)), alignment=(sys.argv[2],))
assert state() == before
print(result.to_json())
"""


@pytest.mark.parametrize(
    "setup",
    [
        "RNA.params_load_DNA_Mathews2004(); RNA.cvar.temperature = 60; "
        "RNA.cvar.dangles = 0; RNA.cvar.noGU = 1; RNA.cvar.salt = 0.05",
        "RNA.params_load_RNA_Turner1999(); RNA.params_save('own.par'); "
        "own = pathlib.Path('own.par'); "
        "own.write_text(own.read_text().replace('-330', '-290')); "
        "RNA.params_load('own.par'); RNA.cvar.max_bp_span = 20",
    ],
)
def test_a_hosts_own_parameters_stay_and_do_not_change_the_fold(setup, tmp_path):
    homolog = LETTERS[:10] + "C" + LETTERS[11:24] + "G" + LETTERS[25:]
    command = [sys.executable, "-c", HOST.format(setup=setup), LETTERS, homolog]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    expected = debfold(RnaSequence((LETTERS,)), alignment=(homolog,))
    assert printed.strip() == str(expected.to_json())


def test_reactivities_are_not_shifted_and_nan_means_no_data():
    shape = np.random.default_rng(0).exponential(0.6, len(LETTERS))
    shape[::5] = np.nan
    _, expected = fold_plainly(LETTERS, "Turner2004", np.nan_to_num(shape, nan=-999))
    found = ensemble_probabilities(problem(LETTERS, shape=shape))[0]
    np.testing.assert_allclose(found, expected, atol=1.1e-3)


def test_a_very_stable_rna_does_not_overflow():
    """With SHAPE's bonus its energy is far from the guess that sets the scale."""
    text = "G" * 148 + "AAAA" + "C" * 148
    ensembles = ensemble_probabilities(problem(text, shape=np.zeros(300)))
    assert (ensembles[:, 20:120].sum(axis=2) > 0.98).all()


def test_chains_that_cannot_bind_still_fold():
    ensembles = ensemble_probabilities(problem("GGGGAAAACCCC&AAAAAA"))
    assert (ensembles[:, 1, 10] > 0.8).all()
    assert not ensemble_probabilities(problem("&".join("A" * 9))).any()


def test_windows_agree_with_the_whole_on_local_structure(monkeypatch):
    stems = ["GGGACG", "GCAGGC", "GAGCCG", "CGGAGC", "GCCACG", "CCGAGG", "GCGCAG"]
    turned = [stem[::-1].translate(str.maketrans("ACG", "UGC")) for stem in stems]
    text = "".join(f"{a}GAAA{b}AAAAAAAA" for a, b in zip(stems, turned, strict=True))
    long = problem(text, unpaired=(53,), forced=((0, 159),))
    monkeypatch.setattr(windows, "WINDOW", 60)
    monkeypatch.setattr(windows, "LONGEST_WHOLE", 100)
    mean = ensemble_probabilities(long).mean(axis=0)
    starts = np.arange(0, len(text), 24)
    assert (mean[starts + 3, starts + 12] > 0.8).all()
    assert not mean[[0, 53, 159]].any()
    assert mean.sum(axis=1).max() < 1.001
    np.testing.assert_allclose(mean, mean.T)
