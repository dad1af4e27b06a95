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


def rewritten(path, words, kind="<f4", extension=b""):
    """A ramp of values of some type, under a header with these words changed."""
    header = np.frombuffer(write_map(path, spike()).read_bytes()[:1024], "<i4").copy()
    header[3] = {"i1": 0, "u1": 0, "i2": 1, "f4": 2, "u2": 6, "f2": 12}[kind[1:]]
    for word, value in words.items():
        header[word - 1] = value
    if kind[0] == ">":
        numbers = np.r_[:52, 54:56]
        header[numbers] = header[numbers].byteswap()
    values = (np.arange(480) // 2 - 100 * (kind[1] != "u")).astype(kind)
    path.write_bytes(header.tobytes() + extension + values.tobytes())
    return values.reshape((6, 8, 10), order="F")


OLD, IMOD = {53: 0, 54: 0}, {39: 1146047817}
HEADERS = {
    "imod_unsigned.mrc": (IMOD, "<u1"),
    "imod_signed.mrc": (IMOD | {40: 1}, "<i1"),
    "imod_big_endian.mrc": (IMOD, ">u1"),
    "bytes.mrc": ({}, "<i1"),
    "old_bytes.mrc": (OLD, "<u1"),
    "old_bytes.map": (OLD, "<i1"),
    "old.mrc": (OLD | {5: -3, 7: 4},),
    "old_big_endian.mrc": (OLD, ">i2"),
    "no_stamp.mrc": ({54: 0},),
    "wrong_stamp.mrc": ({}, ">f4"),
    "no_axes.mrc": ({17: 0, 18: 0, 19: 0},),
    "no_angles.mrc": ({14: 0, 15: 0, 16: 0},),
    "rubbish_start.map": ({5: 2**30, 6: -(2**31) + 1},),
    "shorts.mrc": ({}, "<u2"),
    "halves.mrc": ({}, "<f2"),
    "extended.mrc": ({24: 160}, "<f4", bytes(160)),
    "falsely_extended.map": ({24: 160},),
}


@pytest.mark.parametrize("name", HEADERS)
def test_values_under_headers_of_every_age(tmp_path, name):
    values = rewritten(tmp_path / name, *HEADERS[name])
    density = read_map(tmp_path / name)
    assert density.values.dtype == np.float32
    np.testing.assert_array_equal(density.values, values)
    np.testing.assert_allclose(density.voxel_sizes, (1, 1.5, 2))


@pytest.mark.parametrize("name", [*HEADERS, "tomogram.rec"])
def test_values_and_places_are_those_of_chimerax(tmp_path, name):
    pytest.importorskip("chimerax.map_data")
    from chimerax.map_data import open_file

    rewritten(tmp_path / name, *HEADERS.get(name, ({}, "<u1")))
    (grid,), density = open_file(str(tmp_path / name)), read_map(tmp_path / name)
    np.testing.assert_array_equal(density.values, grid.matrix().T)
    shown = grid.ijk_to_xyz(PEAK)
    np.testing.assert_allclose(density.transform @ (*PEAK, 1), shown, atol=1e-3)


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
