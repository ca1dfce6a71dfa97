"""What the classifier and the regressor share: training one network, and keeping it."""

import contextlib
import copy
import warnings
import weakref
from collections.abc import Iterator
from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import hookprop
from hookprop import Array, Data, HookpropError, Networks, Result, Run
from hookprop.tools.estimators.inputs import flat_rows

FLOATS = (np.float64, np.float32)
_OWN_DEFAULTS = {"hidden": (100,), "epochs": 200}
# What each estimator last predicted with. It is no attribute, so that no pickle or copy holds it.
_NETWORKS: weakref.WeakKeyDictionary[Any, Networks] = weakref.WeakKeyDictionary()


def parameters(*left_out: str) -> dict[str, Any]:
    """The options of `train`, with scikit-learn's ways to give the validation rows and the seed."""
    fields: dict[str, Any] = {}
    for name, option in attrs.fields_dict(hookprop.Options).items():
        if name == "validation":
            fields["validation_fraction"] = attrs.field(default=0.0, kw_only=True)
        elif name not in ("seeds", "metrics", "sample_weight", *left_out):
            default = _OWN_DEFAULTS.get(name, option.default)
            fields[name] = attrs.field(
                default=default, kw_only=name not in ("hidden", "activation")
            )
    return fields | {"random_state": attrs.field(default=None, kw_only=True)}


@attrs.define(these=parameters("class_weight"), slots=False, eq=False, repr=False)
class NetworkEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters are those of `hookprop.train`, with `random_state` choosing the seed.

    A `validation_fraction` holds out that share of the rows, for `validation_curve_` and for
    callbacks such as early stopping. Inputs are not scaled: put a scaler before it.
    """

    @contextlib.contextmanager
    def _started(self, x: Array, y: Array, seed: int, **chosen: Any) -> Iterator[hookprop.Training]:
        options = {name: getattr(self, name) for name in NetworkEstimator._get_param_names()}
        del options["random_state"], options["validation_fraction"]
        options |= self._default_options() | chosen
        with (
            # `_keep` raises the same words as an error.
            warnings.catch_warnings(action="ignore", category=hookprop.DivergenceWarning),
            hookprop.start(x, y, seeds=[seed], **options) as training,
        ):
            yield training

    def _default_options(self) -> dict[str, Any]:
        """Those that the kind of estimator settles, where `train` would go by the targets."""
        return {}

    def _new_seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _fit(self, x: Array, y: Array, weights: Array | None) -> Self:
        seed, validation = self._new_seed(), None
        if weights is not None:  # Such rows would only dilute the batches and the held-out rows.
            x, y, weights = (each[weights > 0] for each in (x, y, weights))
        if self.validation_fraction:
            split = hookprop.Splitter(x, y, validation=self.validation_fraction, test=0).split(seed)
            validation, training_rows = (
                Data(x[rows], y[rows], weights=None if weights is None else weights[rows])
                for rows in (split.validation, split.train)
            )
            x, y, weights = training_rows.x, training_rows.y, training_rows.weights
        with self._started(x, y, seed, validation=validation, sample_weight=weights) as training:
            result = training.finish()
        self._keep(result, _progress_of(training.run))
        return self

    def _partial_fit(self, x: Array, y: Array, weights: Array | None) -> Self:
        if self.validation_fraction:
            raise HookpropError("partial_fit holds no rows out. Set validation_fraction=0.")
        is_first = not self.__sklearn_is_fitted__()
        seed, done = (self._new_seed(), 0) if is_first else (self._seed, self.n_iter_)
        # The output stays the same, though a few rows' targets might suggest another.
        chosen = {} if is_first or self.output else {"output": self._activations[-1]}
        # With an epoch to spare, the run is still open when its progress is taken.
        chosen["epochs"] = max(self.epochs, done + 2)
        with self._started(x, y, seed, sample_weight=weights, **chosen) as training:
            if not is_first:
                self._continue_in(training.run)
            training.epoch()
            progress = _progress_of(training.run)
        self._keep(training.run.result(), progress, done)
        return self

    def _continue_in(self, run: Run) -> None:
        if isinstance(self._progress, str):
            raise HookpropError(f"partial_fit cannot go on. {self._progress} Call fit instead.")
        snapshot = dict(self._progress)
        for name, fresh in run.snapshot().items():
            if name.startswith("history/"):  # The estimator keeps its own.
                snapshot[name] = np.full((self.n_iter_, 1), np.nan)
            elif name in ("rates", "settings/lr") and run.options["lr"] != self._lr:
                snapshot[name] = fresh
        try:
            run.restore(snapshot)
        except HookpropError as error:
            raise HookpropError(
                "partial_fit cannot go on, since the shape of y or a parameter other than lr and "
                "epochs has changed. Put it back, or call fit."
            ) from error
        # The user may have changed the weights between two calls.
        arrays = self.networks().arrays
        for name, array in run.arrays.items():
            array[...] = arrays[name]

    def _keep(self, result: Result, progress: dict[str, Array] | str, done: int = 0) -> None:
        """Only plain arrays and the user's own choices are kept, and none of the training data.

        `done` epochs are in `history_` already.
        """
        if result.diverged.any():
            raise HookpropError(result.divergence)
        self.coefs_ = [weights[0] for weights in result.weights]
        self.intercepts_ = [biases[0].copy() for biases in result.biases]
        self.learned_ = [{name: a[0] for name, a in layer.items()} for layer in result.learned]
        self._dense_names = [(each.weights, each.biases) for each in result.design.model.dense]
        self.other_arrays_: dict[str, Array] = {}
        listed = self._named_arrays()
        self.other_arrays_ = {n: a[0] for n, a in result.arrays.items() if n not in listed}
        self._input_shape: tuple[int, ...] | None = result.input_shape
        layers = copy.copy(self.hidden), result.input_shape, result.shapes[-1], self.bias
        is_plain = result.is_dense and len(result.input_shape) == 1
        self._layers = None if is_plain else layers
        self.n_iter_ = int(result.epochs_run[0])
        is_list = isinstance(self.activation, list | tuple)
        hidden = list(self.activation) if is_list else [self.activation] * len(result.layers)
        self._activations: list[Any] = [*hidden, self.output or result.options["output"]]
        self._plugins = self.plugins
        self._seed: int = int(result.seeds[0])
        self._lr: float = result.options["lr"]
        self._progress: dict[str, Array] | str = progress
        _NETWORKS.pop(self, None)
        history = {name: values[0, done:] for name, values in result.history.items()}
        if done:
            shared = (name for name in history if name in self.history_)
            history = {name: np.append(self.history_[name], history[name]) for name in shared}
        self.history_: dict[str, Array] = history
        self.loss_curve_, self.validation_curve_ = history["loss"], history.get("val_loss")

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "coefs_" in state and "_progress" not in state:  # Pickled by 0.1.0.
            gives_shares = state["_activations"][-1] in ("softmax", "sigmoid")
            state = state | {"_seed": 0, "_progress": "Its optimizer's state was not kept."}
            state |= {
                "_is_multilabel": False,
                "_remaining": "identity" if gives_shares else "softmax",
            }
        # 0.1.0 had only dense layers with biases, and no weights for classes.
        added = {"input_shape": None, "bias": True, "class_weight": None}
        state = {name: added[name] for name in added.keys() & self._get_param_names()} | state
        if "coefs_" in state:
            state = {"other_arrays_": {}, "_layers": None, "_input_shape": None} | state
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def networks(self) -> Networks:
        """The fitted network, in float64, for Hookprop's own tools such as `export_onnx`."""
        check_is_fitted(self)
        if self._layers:
            hidden, inputs, outputs, bias = self._layers
            arrays = {name: np.asarray(a)[None] for name, a in self._named_arrays().items()}
            return Networks.from_arrays(
                arrays, hidden, self._activations, inputs, outputs, bias=bias, plugins=self._plugins
            )
        networks = Networks.from_weights(
            self.coefs_, self.intercepts_, self._activations, plugins=self._plugins
        )
        for layer, values in zip(networks.learned, self.learned_, strict=True):
            for name, array in values.items():
                layer[name] = array
        return networks

    def _named_arrays(self) -> dict[str, Array]:
        """`coefs_`, `intercepts_`, `learned_` and `other_arrays_`, under Hookprop's names."""
        arrays = dict(self.other_arrays_)
        for names, *pair in zip(self._dense_names, self.coefs_, self.intercepts_, strict=True):
            arrays |= {name: array for name, array in zip(names, pair, strict=True) if name}
        for place, values in enumerate(self.learned_):
            arrays |= {f"{place}.learned.{name}": array for name, array in values.items()}
        return arrays

    def _outputs(self, x: Any) -> Array:
        networks = _NETWORKS.get(self)
        if networks is None or not self._has_weights_of(networks):
            networks = _NETWORKS[self] = self.networks()
        x = validate_data(self, flat_rows(x, self._input_shape), reset=False, dtype=FLOATS)
        outputs: Array = networks.predict(x)[0]
        return outputs

    def _has_weights_of(self, networks: Networks) -> bool:
        """The user may have replaced or changed any array since the last prediction."""
        own = _listed(self.coefs_, self.intercepts_, self.learned_)
        kept = [a[0] for a in _listed(networks.weights, networks.biases, networks.learned)]
        own += self.other_arrays_.values()
        kept += [networks.arrays[name][0] for name in self.other_arrays_]
        return len(own) == len(kept) and all(map(np.array_equal, own, kept))


def _listed(weights: Any, biases: Any, learned: Any) -> list[Array]:
    return [*weights, *biases, *(array for layer in learned for array in layer.values())]


def _progress_of(run: Run) -> dict[str, Array] | str:
    """The optimizer's and the callbacks' state for `partial_fit`, or why it cannot go on."""
    if not run.active.all():
        return "A callback has stopped the training."
    try:
        return {name: a for name, a in run.snapshot().items() if not name.startswith("history/")}
    except HookpropError as error:
        return str(error)
