import numpy as np
import pytest
from safetensors.numpy import load, save
from scipy.optimize import LinearConstraint, minimize
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import SVC

from bearingflow import components
from bearingflow.errors import InputError
from bearingflow.features.extraction import FeatureExtractor
from bearingflow.models.heads.telm import solve_twin_plane
from bearingflow.models.random_layer import compute_hidden_layer
from bearingflow.models.tuned_head import TunedHead
from bearingflow.recordings.simulator import simulate
from bearingflow.windows.context import Context

HEADS = ["telm", "kelm", "elm", "svm", "softmax"]
SPLIT = np.repeat(["train", "buffer", "validation", "test"], [100, 10, 30, 60])


def make_dataset(classes, cluster_std=1.0):
    features, labels = make_blobs(200, n_features=4, centers=classes, cluster_std=cluster_std, random_state=1)
    return (features - features.mean(axis=0)) / features.std(axis=0), labels


def fit_head(name, features, labels, **options):
    return components.load_component("head", {"name": name, **options})().fit(features, labels)


@pytest.mark.parametrize(("c", "ridge"), [(0.1, 1e-2), (1.0, 1e-4), (10.0, 1.0)])
def test_telm_dual_solution_matches_the_primal(c, ridge):
    """The primal, eq. 16 of the ISABO paper, goes to SciPy's sequential quadratic programming."""
    rng = np.random.default_rng(0)
    near_rows, far_rows = 1 / (1 + np.exp(-rng.normal([[[0.0]], [[0.5]]], 1, (2, 25, 5))))
    gram = near_rows.T @ near_rows + ridge * np.eye(5)
    primal = minimize(
        lambda x: x[:5] @ gram @ x[:5] / 2 + c * x[5:].sum(),
        np.r_[np.zeros(5), np.ones(25)],
        jac=lambda x: np.r_[gram @ x[:5], np.full(25, c)],
        bounds=[(None, None)] * 5 + [(0, None)] * 25,
        constraints=LinearConstraint(np.hstack([far_rows, np.eye(25)]), lb=1),
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 500},
    )
    np.testing.assert_allclose(solve_twin_plane(near_rows, far_rows, c, ridge), primal.x[:5], atol=1e-5)


def test_each_telm_plane_lies_near_its_class_and_far_from_the_other():
    features, labels = make_dataset(2)
    head = fit_head("telm", features, labels, c=10.0)
    hidden = compute_hidden_layer(features, head.layer_)
    assert hidden.shape[1] == 2 * 4 + 1
    first, second = (hidden @ head.first_planes_)[:, 0], (hidden @ head.second_planes_)[:, 0]
    assert np.abs(first[labels == 0]).mean() < 0.2 > np.abs(second[labels == 1]).mean()
    assert first[labels == 1].max() < -0.9
    assert second[labels == 0].min() > 0.9


@pytest.mark.parametrize("classes", [2, 4])
def test_svm_and_softmax_predictions_match_scikit_learn(classes):
    features, labels = make_dataset(classes, cluster_std=6)
    svm = SVC(C=10, gamma=0.3 / 4, break_ties=True).fit(features, labels)
    np.testing.assert_array_equal(fit_head("svm", features, labels, c=10).predict(features), svm.predict(features))
    softmax = LogisticRegression(class_weight="balanced").fit(features, labels)
    np.testing.assert_array_equal(fit_head("softmax", features, labels).predict(features), softmax.predict(features))


def test_kelm_is_kernel_ridge_regression_and_elm_least_squares():
    features, labels = make_dataset(3, cluster_std=6)
    targets = 2 * np.eye(3)[labels] - 1
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.3 / 4).fit(features, targets)
    kelm = fit_head("kelm", features, labels, c=10)
    np.testing.assert_allclose(kelm.decision_function(features), ridge.predict(features), atol=1e-8)
    elm = fit_head("elm", features, labels)
    hidden = compute_hidden_layer(features, elm.layer_)
    least_squares = LinearRegression(fit_intercept=False).fit(hidden, targets)
    np.testing.assert_allclose(elm.decision_function(features), least_squares.predict(hidden), atol=1e-6)


@pytest.mark.parametrize("head", HEADS)
def test_head_learns_ignores_test_rows_and_restores_from_state(head):
    features, labels = make_dataset(4)
    is_test = SPLIT == "test"
    tuned_head = TunedHead.fit(features, labels, SPLIT, head=head, seed=0)
    assert np.mean(tuned_head.predict(features[is_test]) == labels[is_test]) > 0.95

    masked_head = TunedHead.fit(
        np.where(is_test[:, None], np.nan, features), np.where(is_test, 0, labels), SPLIT, head=head, seed=0
    )
    restored = TunedHead.from_state(masked_head.head, load(save(masked_head.to_state())))
    np.testing.assert_allclose(restored.scores(features), tuned_head.scores(features), atol=1e-9)


def test_tuning_uses_validation_rows_and_keeps_explicit_options():
    features = np.random.default_rng(0).uniform(-1, 1, (200, 1))
    stripes = (np.sin(7 * features[:, 0]) > 0).astype(int)
    assert TunedHead.fit(features, stripes, SPLIT, head="kelm", seed=0).head["gamma"] == 1.0
    assert TunedHead.fit(features, stripes, SPLIT, head={"name": "kelm", "gamma": 0.01}, seed=0).head["gamma"] == 0.01


@pytest.mark.parametrize("head", ["kelm", "svm"])
def test_kernel_heads_reject_too_many_windows(head):
    with pytest.raises(InputError, match="at most 10,000 training windows"):
        fit_head(head, np.zeros((10_001, 2)), np.arange(10_001) % 2)


@pytest.mark.parametrize(
    ("head", "features"),
    [*((head, "spectra") for head in (*HEADS, "lda", "forest")), ("experts", "signature"), ("panel", "evidence")],
)
def test_head_learns_from_one_window_per_class(head, features):
    windows = np.vstack([simulate(label, seconds=2).samples.reshape(6, -1) for label in ("healthy", "inner", "outer")])
    context, classes = Context.for_recording(len(windows), 12000, 1797), np.repeat([0, 1, 2], 6)
    rows = FeatureExtractor(features)(windows, context)
    shot_context = context.select_rows(slice(None, None, 6))
    model = TunedHead.fit(rows[::6], classes[::6], np.full(3, "train"), head=head, seed=0, context=shot_context)
    assert model.predict(rows[::6]).tolist() == [0, 1, 2]
    assert np.mean(model.predict(rows) == classes) > 0.7
