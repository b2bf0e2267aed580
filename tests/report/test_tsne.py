import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness

from bearingflow.report.tsne import compute_affinities, compute_tsne

POINTS = load_digits().data[:60]


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_affinities_match_their_definition_in_any_unit(scale):
    def compute_conditional(distances):
        precision = brentq(lambda value: entropy(softmax(-value * distances)) - np.log(15), 1e-9, 1)
        return softmax(-precision * distances)

    distances = cdist(POINTS, POINTS, "sqeuclidean") + np.diag(np.full(len(POINTS), np.inf))
    conditional = np.array([*map(compute_conditional, distances)])
    expected = (conditional + conditional.T) / (2 * len(POINTS))
    np.testing.assert_allclose(compute_affinities(scale * POINTS, 15), expected, atol=1e-4 * expected.max())


def test_embedding_keeps_neighbours_as_well_as_scikit_learn():
    reference = TSNE(perplexity=15, init="random", max_iter=500, random_state=0).fit_transform(POINTS)
    assert trustworthiness(POINTS, compute_tsne(POINTS, 15)) > trustworthiness(POINTS, reference) - 0.01


@pytest.mark.parametrize("points", [np.ones((1, 3)), np.eye(2), np.zeros((5, 3)), np.eye(3).repeat(20, axis=0)])
def test_few_or_equal_points_have_a_finite_embedding(points):
    assert np.isfinite(compute_tsne(points, len(points) / 4)).all()
