import numpy as np
import pytest

from e2efold.molecule.estimate import DISTANCE_CENTRES, DISTOGRAM_ATOMS, Distograms


@pytest.mark.parametrize("length", [1, 2, 7, 30])
def test_a_triangle_of_distograms_acts_as_the_whole_square(length):
    random = np.random.default_rng(length)
    square = random.random((5, length, length, 40), np.float32) ** 8
    square += square.swapaxes(1, 2)
    square /= square.sum(-1, keepdims=True)
    i, j = np.triu_indices(length)
    distograms = Distograms.of_triangle(np.log(square[:, i, j]))
    found = np.exp(distograms.between(*np.indices((length, length))))
    np.testing.assert_allclose(found, square, rtol=1e-4)

    distances = random.uniform(0, 120, (length, length))
    errors = (square[1] * abs(distances[..., None] - DISTANCE_CENTRES)).sum(-1)
    expected = distograms.expected_errors(DISTOGRAM_ATOMS[1], distances)
    np.testing.assert_allclose(expected, errors, atol=1e-3)
