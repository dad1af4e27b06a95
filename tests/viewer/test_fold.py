"""`e2efold` and its companions, as typed in whichever viewer is installed."""

import json
from dataclasses import replace

import numpy as np
import pytest
from viewer_apps import HAIRPIN, STEM, rmsd

from e2efold.formats.structures import pdb_text, read_structure, write_structure
from e2efold.molecule.structure import ResidueId
from e2efold.viewer.colours import SCHEMES

QUICK = {"minimize": False}
SHORT = "GGGCGAAAGCCC"
HOSTILE = """a"; close; delete all; '<b>x</b> (\\"""


def as_rgb(colours):
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours])


def test_the_model_lies_on_a_moved_and_renumbered_native(app, native):
    before = app.trace(native)
    (model,) = app.do("e2efold", app.part(native, "R"))

    np.testing.assert_array_equal(app.trace(native), before)
    assert rmsd(app.trace(model), before) < 1
    assert app.reported("RMSD") == pytest.approx(
        rmsd(app.trace(model), before), abs=0.01
    )
    assert app.reported("TM-score") > 0.6
    assert app.reported("lDDT") > 0.8
    assert app.numbers(model) == app.numbers(native)
    assert "Matched 26 of 26 residues" in app.log()
    assert np.ptp(app.colours(native)) < 1  # one grey
    assert " stacking (" in app.log()
    assert "Model compact" in app.log()
    assert "Ions and ligands are not modelled" in app.log()
    expected = as_rgb(SCHEMES["plddt"].colours(app.b_factors(model)))
    np.testing.assert_allclose(app.colours(model), expected, atol=2)


def test_a_typed_sequence_finds_its_native_but_never_a_prediction(app, native_file):
    app.do("e2efold", HAIRPIN.lower().replace("u", "t"), **QUICK)
    app.do("e2efold", HAIRPIN, **QUICK)
    assert "RMSD" not in app.log()

    native = app.open(native_file)
    app.do("e2efold", "GGGAUAUAUAUAUAUAUAUAUAUCCC", **QUICK)
    app.do("e2efold", HAIRPIN, align_to="none", **QUICK)
    assert "RMSD" not in app.log()

    (model,) = app.do("e2efold", "A" + HAIRPIN[1:], **QUICK)
    assert "96% identical" in app.log()
    assert rmsd(app.trace(model), app.trace(native)) < 4


def test_a_residue_range_is_folded_alone(app, native):
    (model,) = app.do("e2efold", app.part(native, "R", "106-121"), **QUICK)
    assert app.numbers(model) == list(range(106, 122))
    assert rmsd(app.trace(model), app.trace(native)[5:21]) < 3


def test_missing_residues_are_folded_too(app, native_structure, tmp_path):
    lines = pdb_text(native_structure).splitlines()
    missing = {"101", "112", "113"}
    kept = [x for x in lines if not (x.startswith("ATOM") and x[23:26] in missing)]
    (tmp_path / "gapped.pdb").write_text("\n".join(kept))
    native = app.open(tmp_path / "gapped.pdb")
    (model,) = app.do("e2efold", native, **QUICK)
    assert app.numbers(model) == list(range(101, 127))
    assert "Matched 23 of 23" in app.log()


def test_a_chain_with_no_name_and_a_stray_ter(app, native_structure, tmp_path):
    atoms = [x for x in pdb_text(native_structure).splitlines() if x.startswith("ATOM")]
    lines = [f"{line[:21]} {line[22:]}" for line in atoms]
    lines.insert(next(k for k, x in enumerate(lines) if x[23:26] == "114"), "TER")
    (tmp_path / "bare.pdb").write_text("\n".join(lines))
    native = app.open(tmp_path / "bare.pdb")
    app.do("debfold", native)
    assert STEM in app.log()
    assert app.pair_count(native) == 11


def test_two_chains_and_given_pairs(app):
    (model,) = app.do("e2efold", "GGCAGC&GCUGCC", pairs="((((((&))))))", **QUICK)
    assert len(app.trace(app.part(model, "B"))) == 6
    assert "Given pairs 100% formed" in app.log()


def test_a_fasta_file_with_its_pairs(app, tmp_path):
    (tmp_path / "my rna.fa").write_text(f">stem\n{HAIRPIN}\n{STEM}\n")
    app.do("e2efold", "my rna.fa", **QUICK)
    assert "E2EFold: stem, 26 nt" in app.log()
    assert "Given pairs" in app.log()


def test_an_open_chain_as_template_is_named(app, native):
    app.do("e2efold", HAIRPIN, templates=app.part(native, "R"), **QUICK)
    assert f"Template {app.part(native, 'R')}" in app.log()


def test_samples_are_a_group_that_shows_one_at_a_time(app, native):
    first, second = app.do("e2efold", native, samples=2, **QUICK)
    assert app.b_factors(first).mean() >= app.b_factors(second).mean()
    assert app.shown() == [native, first]
    app.do("e2efold show", "sample", second)
    assert app.shown() == [native, second]


def test_compare_moves_the_model_and_not_the_native(app, native, native_file):
    model = app.open(native_file)
    app.drag(model)
    app.drag(native)
    app.drag(native)
    before, dragged = app.trace(native), app.trace(model)
    app.do("e2efold compare", model, to=native, move=False)
    np.testing.assert_array_equal(app.trace(model), dragged)
    assert f"{rmsd(dragged, before):.2f} Å where it lies" in app.log()

    app.do("e2efold compare", model, to=native)
    np.testing.assert_array_equal(app.trace(native), before)
    assert rmsd(app.trace(model), before) < 0.01
    assert app.reported("TM-score") == 1
    app.do("e2efold show", "deviation", model)
    np.testing.assert_allclose(app.colours(model), [[0, 0, 255]] * 26, atol=2)


def test_everything_survives_a_session(app, native, tmp_path):
    (model,) = app.do("e2efold", native, **QUICK)
    trace, colours, error = app.trace(model), app.colours(model), app.reported("RMSD")
    app.do("e2efold show", "deviation", model)
    app.reopen_session(tmp_path)

    model = app.rename(model)
    for view in ("plddt", "pairs", "report"):
        app.do("e2efold show", view, model)
    np.testing.assert_allclose(app.trace(model), trace, atol=1e-3)
    np.testing.assert_allclose(app.colours(model), colours)
    assert app.pair_count(model) >= 10
    assert app.reported("RMSD") == error
    app.do("e2efold save", "out", model)
    (errors,) = tmp_path.glob("out/*.pae.json")
    assert np.shape(json.loads(errors.read_text())["pae"]) == (26, 26)


def test_a_results_directory_loses_nothing(app, tmp_path):
    for sequence in (SHORT, SHORT[::-1]):
        app.do("e2efold", sequence, results_directory="out", **QUICK)
    saved = [read_structure(tmp_path / "out" / f"{n}.cif") for n in ("rna", "rna_2")]
    assert [str(structure.sequence) for structure in saved] == [SHORT, SHORT[::-1]]


def test_a_hostile_name_stays_text(app, native, tmp_path):
    (model,) = app.do("e2efold", SHORT, name=HOSTILE, results_directory="out", **QUICK)
    for view in ("plddt", "pairs", "report"):
        app.do("e2efold show", view, model)
    assert app.models() == [native, model]
    assert f"E2EFold: {HOSTILE}, 12 nt" in app.log()
    assert len(list(tmp_path.glob("out/*.cif"))) == 1


def test_a_name_in_use_makes_a_new_model(app):
    models = [app.do("e2efold", SHORT, name="twice", **QUICK) for _ in range(2)]
    assert list(map(len, models)) == [1, 1]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("GGCAJCC", {}, "'J' at position 5"),
        ("G" * 1025, {}, "the limit is 1,024"),
        ("nowhere.fasta", {}, "Cannot read nowhere.fasta"),
        ("/no/where.fa", {}, "Cannot read /no/where.fa"),
        (SHORT, {"pairs": "((((....)))."}, "Unbalanced brackets"),
        (SHORT, {"model": "best"}, "not compact, rhofold or a file"),
        (SHORT, {"samples": 0}, "must be from 1"),
        (SHORT, {"resolution": 4}, "need a map"),
        (SHORT, {"align_to": "ACGU"}, "neither open chains nor"),
        (SHORT, {"results_directory": "/dev/null/x"}, "not a writable folder"),
    ],
)
def test_a_mistake_gets_one_sentence_and_opens_nothing(app, source, options, message):
    with pytest.raises(app.error, match=message):
        app.do("e2efold", source, **options)
    assert app.models() == []


def test_separate_rnas_must_be_chosen_between(app, native_structure, tmp_path):
    far = native_structure.moved(np.eye(3), np.full(3, 100.0)).select(np.arange(5, 21))
    both = replace(
        native_structure,
        sequence=type(far.sequence)((HAIRPIN, far.sequence.letters)),
        coordinates=np.concatenate([native_structure.coordinates, far.coordinates]),
        residue_ids=(
            *native_structure.residue_ids,
            *(ResidueId("S", n) for n in range(16)),
        ),
        b_factors=np.zeros(42),
    )
    write_structure(both, tmp_path / "both.cif")
    native = app.open(tmp_path / "both.cif")
    with pytest.raises(app.error, match=r"separate RNAs \(R and S\)"):
        app.do("e2efold", native)
    (model,) = app.do("e2efold", far.sequence.letters, **QUICK)
    assert len(app.trace(model)) == 16
    assert "Matched 16 of" in app.log()


def test_debfold_judges_and_draws_its_pairs(app, native):
    assert app.do("debfold", native, save="pairs.svg") == []
    assert STEM in app.log()
    assert app.reported("precision") > 0.9
    assert app.reported("F1") > 0.9
    assert app.pair_count(native) == 11

    app.do("debfold", native, constraints="x" * 5 + "." * 21)
    assert app.reported("recall") < 0.65
    assert app.pair_count(native) == 11


def test_debfold_saves_but_never_over_its_input(app, tmp_path):
    app.do("debfold", HAIRPIN, save="pairs.dbn")
    assert STEM in (tmp_path / "pairs.dbn").read_text()
    with pytest.raises(app.error, match="would replace an input"):
        app.do("debfold", "pairs.dbn", save="pairs.dbn")


def test_debfold_goes_on_to_build(app, native):
    (model,) = app.do("debfold", native, build=True)
    assert rmsd(app.trace(model), app.trace(native)) < 2
    assert "Given pairs" in app.log()
