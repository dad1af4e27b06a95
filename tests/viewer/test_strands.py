"""The viewers read the strands that the shell reads, and take its newer options."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import DUPLEX, folded, map_of, shaken, write_map
from viewer_apps import HAIRPIN, STEM, PyMol, rmsd

from e2efold.formats.pdb_entries import pdb_ids
from e2efold.formats.sequences import read_record
from e2efold.formats.structures import pdb_text, write_structure
from e2efold.molecule.structure import ResidueId


def unnamed_duplex(between, restart, phosphate=True):
    """With no chain names, as AMBER writes it."""
    lines = []
    for line in pdb_text(folded(*DUPLEX)).splitlines():
        if not line.startswith("ATOM"):
            continue
        number, second = int(line[22:26]), line[21] == "B"
        if second and between and between not in lines:
            lines.append(between)
        if phosphate or number > 1 or "P" not in line[12:16]:
            number += 12 * (second and not restart)
            lines.append(f"{line[:21]} {number:4d}{line[26:]}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "form", [("TER", False, False), ("TER", False), ("TER", True), ("", True)]
)
def test_unnamed_strands(app, tmp_path, form):
    (tmp_path / "md.pdb").write_text(unnamed_duplex(*form))
    assert str(read_record("md.pdb").sequence) == DUPLEX[0]
    native = app.open(tmp_path / "md.pdb")
    app.do("debfold", native)
    assert DUPLEX[0] in app.log()
    assert (app.reported("F1"), app.pair_count(native)) == (1, 12)


def test_unnamed_strands_with_their_file_gone(app, tmp_path):
    (tmp_path / "md.pdb").write_text(unnamed_duplex("TER", False, False))
    native = app.open(tmp_path / "md.pdb")
    (tmp_path / "md.pdb").unlink()
    (model,) = app.do("e2efold", native, minimize=False)
    assert len(app.trace(app.part(model, "B"))) == 12
    assert "Matched 24 of" in app.log()


def test_a_strand_in_a_second_model(app, tmp_path):
    text = unnamed_duplex("ENDMDL\nMODEL        2", True)
    (tmp_path / "assembly.pdb").write_text(f"MODEL        1\n{text}ENDMDL\n")
    app.do("debfold", app.open(tmp_path / "assembly.pdb"))
    assert DUPLEX[0] in app.log()


@pytest.mark.parametrize("first", [9990, 10001])
def test_residue_numbers_past_9999(app, native_structure, tmp_path, first):
    ids = tuple(ResidueId("A", first + k) for k in range(len(HAIRPIN)))
    write_structure(replace(native_structure, residue_ids=ids), tmp_path / "big.pdb")
    native = app.open(tmp_path / "big.pdb")
    app.do("debfold", native)
    assert STEM in app.log()
    assert app.pair_count(native) == 11
    (model,) = app.do("e2efold", native, minimize=False)
    assert app.numbers(model) == [residue.number for residue in ids]


def test_several_templates_but_no_other_repeat(app, native, native_file):
    line = app.spell(
        "e2efold", HAIRPIN, raw=True, method="no-families", templates=native
    )
    in_pymol = isinstance(app, PyMol)
    more = ", {}={}" if in_pymol else " {} {}"
    type_ = app.cmd.do if in_pymol else app.type  # only the prompt keeps the line
    type_(line + more.format("templates", native_file.name))
    assert f"Template {native}" in app.log()
    assert "Template native/R" in app.log()
    assert "raw coordinates" in app.log()

    line += more.format("seed", 1) + more.format("seed", 2)
    if in_pymol:
        type_(line)
        assert "seed is given more than once" in app.log()
    else:
        with pytest.raises(app.error, match="Repeated"):
            type_(line)


def test_refine_opens_a_valid_copy_in_place(app, native_structure, tmp_path):
    write_structure(shaken(native_structure, 0.2), tmp_path / "rough.cif")
    rough = app.open(tmp_path / "rough.cif")
    app.drag(rough)
    (model,) = app.do("e2efold refine", rough, minimize=False, results_directory="out")
    assert rmsd(app.trace(model), app.trace(rough)) < 1
    assert "Mended" in app.log()
    assert len(list(tmp_path.glob("out/*_refined.cif"))) == 1
    app.do("e2efold show", "report", model)


def test_a_native_that_was_trained_on_is_named(app, native_structure, tmp_path):
    entry = pdb_ids("train")[0]
    write_structure(native_structure, tmp_path / f"{entry}.pdb")
    app.do("e2efold", app.open(tmp_path / f"{entry}.pdb"), raw=True)
    assert f"trained on PDB entry {entry}" in app.log()


def test_debfold_takes_dms_and_a_target(app, tmp_path):
    values = np.where(np.array(list(STEM)) == ".", 1.0, 0.05)
    rows = (f"{k} {value}\n" for k, value in enumerate(values, start=1))
    (tmp_path / "a.dms").write_text("".join(rows))
    app.do("debfold", HAIRPIN, dms="a.dms", target=STEM)
    assert "ensemble defect" in app.log()


def test_context_and_support_in_a_map(app, native, native_structure, tmp_path):
    volume = app.open(write_map(tmp_path / "map.mrc", map_of(native_structure)))
    app.drag(native, volume)
    options = {"in_map": volume, "resolution": 6, "context": native, "minimize": False}
    (model,) = app.do("e2efold fit", native, **options)
    assert "are the RNA's own" in app.log()
    assert rmsd(app.trace(model), app.trace(native)) < 2
    at_first = app.colours(model)
    app.do("e2efold show", "correlation", model)
    assert (app.colours(model) != at_first).any()
    app.do("e2efold show", "support", model)
    np.testing.assert_array_equal(app.colours(model), at_first)


def test_debfold_hands_x_on_to_the_model(app, tmp_path):
    app.do("debfold", HAIRPIN, constraints="xx" + "." * 24, build=True)
    app.do("e2efold save", "out")
    (pairs,) = tmp_path.glob("out/*.dbn")
    assert pairs.read_text().split()[-1].startswith("..((")
