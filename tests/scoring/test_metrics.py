import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from e2efold.molecule.pairs import BasePairs
from e2efold.scoring.metrics import lddt, pair_scores, tm_scale, tm_score
from e2efold.scoring.superposition import superpose, superposed_rmsd


def walk(length, seed):
    return np.random.default_rng(seed).normal(0, 3.5, (length, 3)).cumsum(axis=0)


@pytest.mark.parametrize("seed", range(5))
def test_move_it_superpose_get_it_back(seed):
    points, turn = walk(30, seed), Rotation.random(random_state=seed).as_matrix()
    moved = points @ turn.T + (1, 2, 3)
    moved[4] = np.nan
    rotation, translation = superpose(points, moved)
    np.testing.assert_allclose(rotation, turn, atol=1e-9)
    np.testing.assert_allclose(translation, (1, 2, 3), atol=1e-9)
    assert tm_score(points, moved) == pytest.approx(1)
    assert lddt(points, moved).overall == 1


def test_a_mirror_image_is_not_superposed():
    assert superposed_rmsd(walk(30, 0), -walk(30, 0)) > 1


@pytest.mark.parametrize("length", [3, 4, 7, 60, 700])
def test_tm_score_finds_the_part_that_is_right(length):
    native, right = walk(length, 1), max(3, length * 2 // 3)
    model = native.copy()
    model[right:] += 5000
    assert tm_score(model, native) == pytest.approx(right / length, abs=1e-3)
    assert tm_score(native, native, 2 * length) == pytest.approx(0.5)


def test_tm_scale():
    scales = [tm_scale(length) for length in (11, 14, 18, 22, 29, 71)]
    assert scales == pytest.approx([0.3, 0.4, 0.5, 0.6, 0.7, 2.54], abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_lddt_is_its_definition(seed):
    random = np.random.default_rng(seed)
    native = walk(60, seed)[:, None] + random.normal(0, 2, (60, 5, 3))
    model = native + random.normal(0, 1.5, native.shape)
    model[7, 2] = native[9] = np.nan
    ours, truth = (cdist(x.reshape(-1, 3), x.reshape(-1, 3)) for x in (model, native))
    residue = np.arange(300) // 5
    counted = (truth < 15) & (residue[:, None] != residue) & ~np.isnan(ours)
    kept = np.mean([abs(ours - truth) < limit for limit in (0.5, 1, 2, 4)], axis=0)

    result = lddt(model, native)
    assert result.overall == pytest.approx(kept[counted].mean())
    assert result.per_residue[30] == pytest.approx(
        kept[150:155][counted[150:155]].mean()
    )
    assert np.isnan(result.per_residue[9])


def test_pair_scores():
    one, other, none = map(
        BasePairs.from_dot_bracket, ["(((...)))", "(.......)", "." * 9]
    )
    assert pair_scores(one, other) == pytest.approx((1 / 3, 1, 0.5, 3**-0.5))
    assert pair_scores(none, one) == (0, 0, 0, 0)
    assert pair_scores(none, none) == (1, 1, 1, 1)
