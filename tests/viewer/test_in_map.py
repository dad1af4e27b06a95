"""Folding into an open map: the model must land where the viewer shows the density."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import map_of, write_map
from viewer_apps import HAIRPIN, only_chimerax, rmsd

from e2efold.formats.maps import DensityMap, read_map
from e2efold.formats.structures import read_structure
from e2efold.molecule.nucleotides import C3
from e2efold.viewer.host import Spec

FIT = {"resolution": 6, "minimize": False}


@pytest.fixture(scope="module")
def density(native_structure):
    return map_of(native_structure, voxels=(1.6, 2.0, 2.4), padding=10)


def in_a_large_box(density):
    corner = density.transform @ (-70, -5, -30, 1)
    values = np.pad(density.values, [(70, 10), (5, 60), (30, 30)])
    return DensityMap(values, np.column_stack([density.transform[:, :3], corner]))


@pytest.mark.usefixtures("event_loop")
def test_a_sequence_folds_into_a_map_that_moves(app, native, density, tmp_path):
    volume = app.open(write_map(tmp_path / "map.mrc", density))
    in_file = app.trace(native)
    app.drag(native, volume)
    app.do("e2efold", HAIRPIN, in_map=volume, results_directory=".", wait=False, **FIT)
    app.drag(native, volume)
    app.finish()

    _, model = app.models()
    error = rmsd(app.trace(model), app.trace(native))
    assert error < 1.5
    assert f"{error:.2f} Å where it lies" in app.log()
    assert app.reported("Map correlation") > 0.85
    app.do("e2efold show", "correlation", model)
    red, _, blue = app.colours(model).mean(axis=0)
    assert blue > 1.5 * red
    saved = read_structure(tmp_path / "rna.cif")
    assert rmsd(saved.coordinates[:, C3], in_file) == pytest.approx(error, abs=0.01)
    assert (tmp_path / "rna.phenix.eff").exists()


def test_fit_keeps_to_a_region_of_the_scene(
    app, native, native_file, density, tmp_path
):
    brighter_copy = np.concatenate([density.values, 2 * density.values])
    file = write_map(tmp_path / "two.mrc", replace(density, values=brighter_copy))
    volume, start = app.open(file), app.open(native_file)
    app.drag(native, volume)
    before = app.trace(start)
    (model,) = app.do("e2efold fit", start, in_map=volume, region=native, **FIT)
    assert rmsd(app.trace(model), app.trace(native)) < 1.5
    np.testing.assert_array_equal(app.trace(start), before)


@only_chimerax
@pytest.mark.parametrize(
    ("name", "change", "form"),
    [
        ("box.mrc", in_a_large_box, {"axes": (2, 0, 1)}),
        ("start.ccp4", replace, {"axes": (1, 2, 0), "start": (-40, 9, 22)}),
        ("rotated.mrc", replace, {"label": "Chimera rotation: 0.6 0.0 0.8 40.0"}),
    ],
)
def test_each_form_of_map(app, native, density, tmp_path, name, change, form):
    write_map(tmp_path / name, change(density), **form)
    (volume,) = app.type(f"open {name}")
    app.drag(spec := Spec(f"#{volume.id_string}"))
    (model,) = app.do("e2efold fit", native, in_map=spec, **FIT)

    atoms = app.atoms(model)
    shown = volume.interpolated_values(
        volume.scene_position.inverse() * atoms.scene_coords
    )
    assert shown.mean() > 0.5 * density.values.max()
    assert min(residue.map_correlation for residue in atoms.unique_residues) > 0.6


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0)])
@pytest.mark.parametrize(("name", "start"), [("a.mrc", None), ("a.ccp4", (-40, 9, 22))])
def test_an_open_map_reads_as_its_file(app, density, tmp_path, name, start, axes):
    def peak(density):
        index = np.unravel_index(density.values.argmax(), density.values.shape)
        return density.transform @ (*index, 1)

    file = write_map(tmp_path / name, density, axes=axes, start=start)
    app.drag(app.open(file))
    (shown,) = app.commands.viewer.maps()
    np.testing.assert_allclose(peak(shown.density()), peak(read_map(file)), atol=0.01)


def test_mistakes_with_maps(app, native, density, tmp_path):
    volume = app.open(write_map(tmp_path / "map.mrc", density))
    with pytest.raises(app.error, match="needs its resolution"):
        app.do("e2efold", HAIRPIN, in_map=volume)
    with pytest.raises(app.error, match="map"):
        app.do("e2efold fit", native, in_map=native, **FIT)
    with pytest.raises(app.error, match="region"):
        app.do(
            "e2efold fit", native, in_map=volume, region=app.sphere(900, 0, 0, 9), **FIT
        )

    file = write_map(tmp_path / "empty.mrc", density)
    file.write_bytes(file.read_bytes()[:1024] + bytes(density.values.nbytes))
    with pytest.raises(app.error, match="The map is empty"):
        app.do("e2efold fit", native, in_map=app.open(file), **FIT)
