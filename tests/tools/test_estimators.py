import inspect
import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_estimator,
    check_sample_weight_equivalence_on_dense_data,
    check_sample_weight_equivalence_on_sparse_data,
)

import hookprop


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", ["HookpropClassifier", "HookpropRegressor"])
def test_scikit_learns_own_checks(kind):
    estimator = getattr(hookprop, kind)
    exact = (
        check_sample_weight_equivalence_on_dense_data,
        check_sample_weight_equivalence_on_sparse_data,
    )
    too_fine = {c.__name__: "Its tolerance, 1e-7, is float32's rounding error." for c in exact}
    results = check_estimator(estimator(), expected_failed_checks=too_fine)
    assert sum(result["status"] == "passed" for result in results) > 50
    for check in exact:
        check(kind, estimator(dtype="float64"))


def test_a_grid_search_over_activations_in_a_pipeline():
    iris = load_iris()
    labels = iris.target_names[iris.target]
    pipeline = make_pipeline(StandardScaler(), hookprop.HookpropClassifier(random_state=0))
    grid = {"hookpropclassifier__activation": ["0 * x", "x * tanh(x)"]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(iris.data, labels)
    assert list(search.best_params_.values()) == ["x * tanh(x)"] and search.best_score_ > 0.85
    assert set(search.predict(iris.data)) == set(labels)


def test_any_loss_callbacks_and_learned_parameters_survive_pickling():
    x, y = load_diabetes(return_X_y=True)
    x, y = x * 20, (y - y.mean()) / y.std()
    model = hookprop.HookpropRegressor(
        activation="prelu", loss="huber", validation_fraction=0.2, random_state=1,
        plugins=["early_stopping(patience=5)"],
    ).fit(x, y)  # fmt: skip
    assert len(model.validation_curve_) == model.n_iter_ < 200
    assert model.score(x, y) > 0.45
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.predict(x), model.predict(x))
    (slope,) = restored.networks().learned[0].values()
    assert slope.item() != 0.25


IRIS, SPECIES = load_iris(return_X_y=True)
IRIS = StandardScaler().fit_transform(IRIS)


def own_softmax(x):
    weights = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return weights / np.sum(weights, axis=-1, keepdims=True)


def log_softmax(x):
    return np.log(own_softmax(x))


def surprise(outputs, targets):
    return -np.sum(targets * np.log(outputs), axis=-1)


def surprise_of_logits(outputs, targets):
    return surprise(own_softmax(outputs), targets)


def surprise_of_logarithms(outputs, targets):
    return -np.sum(targets * outputs, axis=-1)


def surprise_of_each_logit(outputs, targets):
    return np.logaddexp(0, outputs) - targets * outputs


def as_shares(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def classifier(**options):
    return hookprop.HookpropClassifier(
        **{"hidden": [8], "epochs": 40, "lr": 0.02, "random_state": 0, **options}
    )


@pytest.mark.parametrize(
    "output, loss, remaining",
    [
        (own_softmax, surprise, np.asarray),
        ("softmax()", None, np.asarray),
        (hookprop.activation("softmax"), None, np.asarray),
        ("1 / (1 + exp(-x))", "mse", as_shares),
        (None, "mse", lambda outputs: as_shares(outputs.clip(0))),
        (log_softmax, surprise_of_logarithms, np.exp),
        ("identity", "cross_entropy", own_softmax),
        ("identity", surprise_of_logits, own_softmax),
        ("identity", "binary_cross_entropy", lambda outputs: as_shares(expit(outputs))),
        ("identity", surprise_of_each_logit, lambda outputs: as_shares(expit(outputs))),
    ],
)
def test_an_output_is_applied_once(output, loss, remaining):
    model = classifier(output=output, loss=loss).fit(IRIS, SPECIES)
    probabilities = model.predict_proba(IRIS)
    expected = remaining(model.networks().predict(IRIS)[0])
    np.testing.assert_allclose(probabilities, expected, atol=1e-9)
    assert probabilities.max() > 0.9
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(IRIS))


@pytest.mark.parametrize("options", [{}, {"loss": "mse"}])
def test_several_labels_a_row(options):
    labels = (IRIS[:, :3] > 0).astype(int)
    model = classifier(**options).fit(IRIS, labels)
    assert model.predict(IRIS).shape == labels.shape and model.score(IRIS, labels) > 0.8
    assert model.predict_proba(IRIS).sum(axis=1).max() > 2.5


def test_label_columns_that_happen_to_exclude_each_other_still_get_a_sigmoid_each():
    model = classifier(epochs=1).fit(IRIS, np.eye(3)[SPECIES])
    assert model.networks().activations[-1].name == "sigmoid"


@pytest.mark.parametrize(
    "model, first_call",
    [
        (classifier(epochs=6, activation="prelu"), {"classes": [0, 1, 2]}),
        (hookprop.HookpropRegressor([8], "x * tanh(x)", epochs=6, random_state=0), {}),
    ],
)
def test_partial_fits_add_up_to_a_fit_even_across_pickles(model, first_call):
    whole = clone(model).fit(IRIS, SPECIES)
    from_nothing = clone(model).partial_fit(IRIS, SPECIES, **first_call)
    from_a_fit = clone(model).set_params(epochs=1).fit(IRIS, SPECIES)
    for parts in (from_nothing, from_a_fit):
        for _ in range(5):
            parts = pickle.loads(pickle.dumps(parts)).partial_fit(IRIS, SPECIES)
        np.testing.assert_array_equal(parts.coefs_[0], whole.coefs_[0])
        np.testing.assert_array_equal(parts.loss_curve_, whole.loss_curve_)


def test_partial_fit_learns_from_a_stream_of_uneven_batches():
    model, names = classifier(lr=0.05), np.array(["a", "b", "c"])[SPECIES]
    rows = np.random.default_rng(0).integers(150, size=1500)
    for batch in np.split(rows, [1, 3, *range(10, 1500, 37)]):
        model.partial_fit(IRIS[batch], names[batch], classes=["c", "a", "b"])
    assert model.score(IRIS, names) > 0.9 and len(model.loss_curve_) == model.n_iter_ == 44
    before = model.coefs_[0].copy()
    np.testing.assert_array_equal(model.set_params(lr=0).partial_fit(IRIS, names).coefs_[0], before)


def test_partial_fit_refuses_what_it_cannot_follow():
    with pytest.raises(hookprop.HookpropError, match="classes must be passed"):
        classifier().partial_fit(IRIS, SPECIES)
    with pytest.raises(hookprop.HookpropError, match="y holds 2"):
        classifier().partial_fit(IRIS, SPECIES, classes=[0, 1])
    stopped = classifier(lr=0, shuffle=False, plugins=["early_stopping(patience=1)"])
    stopped.set_params(validation_fraction=0.2).fit(IRIS, SPECIES)
    with pytest.raises(hookprop.HookpropError, match="validation_fraction=0"):
        stopped.partial_fit(IRIS, SPECIES)
    with pytest.raises(hookprop.HookpropError, match="callback has stopped"):
        stopped.set_params(validation_fraction=0, plugins=()).partial_fit(IRIS, SPECIES)


def test_the_parameters_are_the_options_of_train_in_their_order():
    parameters = inspect.signature(hookprop.HookpropRegressor).parameters
    shared = [name for name in inspect.signature(hookprop.train).parameters if name in parameters]
    own = ["validation_fraction", "random_state"]
    assert [name for name in parameters if name not in own] == shared and len(shared) == 15
    chosen = hookprop.HookpropRegressor([3], "tanh").get_params()
    assert (chosen["hidden"], chosen["activation"], chosen["epochs"]) == ([3], "tanh", 200)


def test_predict_builds_its_network_again_only_after_a_change(monkeypatch):
    model = hookprop.HookpropRegressor([4], "prelu", epochs=2, random_state=0).fit(IRIS, SPECIES)
    last = model.predict(IRIS)
    with monkeypatch.context() as patch:
        patch.delattr(hookprop.Networks, "from_weights")
        np.testing.assert_array_equal(model.predict(IRIS), last)
    model.networks().weights[0][...] = 0  # A copy, which is the caller's own.
    np.testing.assert_array_equal(model.predict(IRIS), last)
    for array in (model.coefs_[0], model.intercepts_[1], *model.learned_[0].values()):
        array += 1
        before, last = last, model.predict(IRIS)
        assert not np.allclose(before, last)
    model.coefs_ = [np.zeros((4, 2)), np.zeros((2, 1))]
    model.intercepts_ = [np.zeros(2), np.ones(1)]
    assert (model.predict(IRIS) == 1).all()


def test_a_new_fit_with_the_same_weights_predicts_with_its_own_activation():
    model = hookprop.HookpropRegressor([4], epochs=0, initializer="normal", random_state=0)
    before = model.fit(IRIS, SPECIES).predict(IRIS)
    after = model.set_params(activation="tanh").fit(IRIS, SPECIES).predict(IRIS)
    assert not np.allclose(before, after)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_divergence_is_told_once(method, recwarn):
    with pytest.raises(hookprop.HookpropError, match="diverged"):
        getattr(hookprop.HookpropRegressor(optimizer="sgd", lr=1e9), method)(IRIS, SPECIES)
    assert not recwarn


@pytest.mark.parametrize("change", [{"optimizer": "sgd"}, {"hidden": [3]}])
def test_partial_fit_refuses_another_network_or_optimizer_in_its_own_terms(change):
    model = classifier(epochs=1).fit(IRIS, SPECIES)
    before = {name: model.get_params()[name] for name in change}
    with pytest.raises(hookprop.HookpropError, match="Put it back, or call fit"):
        model.set_params(**change).partial_fit(IRIS, SPECIES)
    assert model.set_params(**before).partial_fit(IRIS, SPECIES).n_iter_ == 2


def test_sparse_rows_are_as_dense_ones_up_to_a_limit():
    model = hookprop.HookpropClassifier([4], epochs=2, random_state=0)
    dense = model.fit(IRIS, SPECIES).predict_proba(IRIS)
    sparse = csr_array(IRIS)
    np.testing.assert_array_equal(model.fit(sparse, SPECIES).predict_proba(sparse), dense)
    with pytest.raises(hookprop.HookpropError, match="past the limit"):
        model.predict(csr_array((10**5, 10**5)))


def test_a_classifier_that_0_1_0_pickled_opens():
    x, y = np.eye(3), list("abc")
    fitted = hookprop.HookpropClassifier([4], epochs=2, random_state=0).fit(x, y)
    expected = fitted.predict_proba(x)
    for name in ("_seed", "_lr", "_progress", "_is_multilabel", "_remaining"):
        delattr(fitted, name)
    for name in ("input_shape", "bias", "class_weight", "other_arrays_", "_layers", "_input_shape"):
        delattr(fitted, name)
    now, then = type(fitted).__module__.encode(), b"hookprop.interop.estimators"
    opened = pickle.loads(pickle.dumps(fitted, protocol=0).replace(now, then))
    np.testing.assert_array_equal(opened.predict_proba(x), expected)
    assert clone(opened).get_params()["bias"] is True
    with pytest.raises(hookprop.HookpropError, match="Call fit"):
        opened.partial_fit(x, y)
