import gzip

import numpy as np
import pytest
from made_up import write_map

from e2efold.errors import InputError
from e2efold.formats.maps import DensityMap, read_map

PEAK = (3, 5, 7)
FORMS = {
    "origin.mrc": {},
    "origin.map": {},
    "start.mrc": {"start": (-4, 9, 2)},
    "start.ccp4": {"start": (-4, 9, 2)},
    "permuted.mrc": {"axes": (2, 0, 1)},
    "permuted.map": {"axes": (1, 2, 0), "start": (-4, 9, 2)},
    "skewed.ccp4": {"start": (-4, 9, 2), "angles": (80, 105, 120), "axes": (1, 0, 2)},
    "rotated.mrc": {"label": "Chimera rotation: 0.6 0.0 0.8 40.0"},
}


def spike():
    """One bright voxel, in a grid of unequal voxels away from the origin."""
    values = np.zeros((6, 8, 10), np.float32)
    values[PEAK] = 1
    return DensityMap(
        values, np.column_stack([np.diag([1.0, 1.5, 2.0]), (10.5, -20, 30)])
    )


def peak_position(density):
    index = np.unravel_index(density.values.argmax(), density.values.shape)
    return density.transform @ (*index, 1)


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
@pytest.mark.parametrize(
    ("start", "position"), [(None, (13.5, -12.5, 44)), ((-4, 9, 2), (-1, 21, 18))]
)
def test_origin_start_and_axes(tmp_path, axes, start, position):
    path = write_map(tmp_path / "a.mrc", spike(), axes=axes, start=start)
    np.testing.assert_allclose(peak_position(read_map(path)), position, atol=1e-4)


@pytest.mark.parametrize("name", FORMS)
def test_density_lies_where_chimerax_shows_it(tmp_path, name):
    pytest.importorskip("chimerax.map_data")
    from chimerax.map_data import open_file

    path = write_map(tmp_path / name, spike(), **FORMS[name])
    (grid,) = open_file(str(path))
    k, j, i = np.unravel_index(grid.matrix().argmax(), grid.matrix().shape)
    shown = grid.ijk_to_xyz((i, j, k))
    np.testing.assert_allclose(peak_position(read_map(path)), shown, atol=1e-3)


def test_an_ignored_origin_is_noted(tmp_path):
    (note,) = read_map(write_map(tmp_path / "a.map", spike())).notes
    assert "ORIGIN" in note
    assert read_map(write_map(tmp_path / "a.mrc", spike())).notes == ()


@pytest.mark.parametrize("name", ["a.mrc.gz", "é A.MRC.GZ"])
def test_gzip(tmp_path, name):
    plain = write_map(tmp_path / "a.mrc", spike())
    (tmp_path / name).write_bytes(gzip.compress(plain.read_bytes()))
    np.testing.assert_allclose(
        peak_position(read_map(tmp_path / name)), peak_position(spike())
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: b">a\nACGU\n" * 200,
        lambda whole: whole[:1500],
        lambda whole: np.full(3, 2**15, "<i4").tobytes() + whole[12:],
        lambda whole: np.full(3, -5, "<i4").tobytes() + whole[12:],
    ],
)
def test_a_file_that_is_no_map(tmp_path, damage):
    path = write_map(tmp_path / "a.mrc", spike())
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"a\.mrc is not a whole MRC or CCP4 map"):
        read_map(path)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.zeros((8, 8, 8)), "empty"),
        (np.full((8, 8, 8), np.nan), "not numbers"),
        (np.eye(8)[..., None], "not a volume"),
    ],
)
def test_a_useless_map(values, message):
    with pytest.raises(InputError, match=message):
        DensityMap(values, np.eye(3, 4))


@pytest.mark.parametrize("size", [1e-6, 1e4, np.nan])
def test_an_absurd_voxel_size(size):
    with pytest.raises(InputError, match="voxel size"):
        DensityMap(spike().values, size * np.eye(3, 4))
