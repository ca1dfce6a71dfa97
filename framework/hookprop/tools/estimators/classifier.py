"""A network as a scikit-learn classifier."""

from typing import Any, Self

import attrs
import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

import hookprop
from hookprop import Array, HookpropError, Registry, Result
from hookprop.tools.estimators.base import FLOATS, NetworkEstimator, parameters
from hookprop.tools.estimators.inputs import flat_rows, row_weights


@attrs.define(these=parameters(), slots=False, eq=False, repr=False)
class HookpropClassifier(ClassifierMixin, NetworkEstimator):  # type: ignore[misc]
    """A classifier with one output for each class; by default softmax and cross-entropy.

    Several 0/1 columns of targets are labels that do not exclude each other, with a sigmoid each.
    `class_weight` is "balanced", or a dictionary from labels to weights.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y, is_first=True)
        self._learn_classes(y, y)
        return self._fit(X, self._targets(y), self._weights(y, sample_weight))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One more epoch, on these rows. The first call needs all the `classes` to come."""
        if self.class_weight == "balanced":
            raise HookpropError(
                "partial_fit sees too few rows to balance the classes. Give class_weight as a "
                "dictionary, such as sklearn.utils.compute_class_weight finds on all of them."
            )
        is_first = not self.__sklearn_is_fitted__()
        X, y = self._checked(X, y, is_first)
        if is_first:
            if classes is None and y.ndim == 1:
                raise HookpropError("classes must be passed on the first call to partial_fit.")
            self._learn_classes(y, classes)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise HookpropError(f"classes must stay {self.classes_}. For others, call fit.")
        return self._partial_fit(X, self._targets(y), self._weights(y, sample_weight))

    def _weights(self, y: Array, sample_weight: Any) -> Array | None:
        weights = row_weights(sample_weight, len(y))
        if self.class_weight is None:
            return weights
        if self._is_multilabel:
            by_class: Array = compute_sample_weight(self.class_weight, y)
        else:
            of_each = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            by_class = of_each[np.searchsorted(self.classes_, y)]
        return row_weights(by_class if weights is None else by_class * weights, len(y))

    def _checked(self, X: Any, y: Any, is_first: bool) -> tuple[Array, Array]:
        X = flat_rows(X, self.input_shape)
        X, y = validate_data(self, X, y, dtype=FLOATS, multi_output=True, reset=is_first)
        y = y.toarray() if issparse(y) else y
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        if y.ndim == 2 and not np.isin(y, (0, 1)).all():
            raise HookpropError("Several columns of y must hold only 0 and 1. Make them one-hot.")
        return X, y

    def _learn_classes(self, y: Array, classes: Any) -> None:
        self._is_multilabel = y.ndim == 2
        self.classes_ = np.arange(y.shape[1]) if self._is_multilabel else np.unique(classes)
        if len(self.classes_) < 2:
            raise HookpropError("y holds only one class. A classifier needs at least two.")

    def _targets(self, y: Array) -> Array:
        if y.shape[1:] != (self.classes_.shape if self._is_multilabel else ()):
            raise HookpropError("y must have the same columns as before. For others, call fit.")
        if self._is_multilabel:
            return y
        targets: Array = y[:, None] == self.classes_
        for label in y[~targets.any(axis=1)].tolist():
            raise HookpropError(
                f"y holds {label!r}, which is not among the classes {self.classes_}."
            )
        return targets

    def _default_options(self) -> dict[str, Any]:
        is_open = self._is_multilabel and self.output is None and self.loss is None
        return {"output": "sigmoid"} if is_open else {}

    def _keep(self, result: Result, progress: dict[str, Array] | str, done: int = 0) -> None:
        super()._keep(result, progress, done)
        loss = Registry(self.plugins).find(hookprop.Loss, self.loss or result.options["loss"])
        output = result.activations[-1]
        self._remaining = hookprop.formulas.remaining_activation(output, loss, len(self.classes_))

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        if self._is_multilabel:
            return (self.predict_proba(X) > 0.5).astype(int)
        labels: Array = self.classes_[self._outputs(X).argmax(axis=1)]
        return labels

    def predict_proba(self, X: Any) -> Array:
        """The network's own probabilities. Outputs that are logits get the loss's activation."""
        outputs = self._outputs(X)
        estimates = Registry(self._plugins).find(hookprop.Activation, self._remaining)(outputs)
        if self._is_multilabel:
            return np.asarray(estimates.clip(0, 1))
        # Where no class has any weight, the largest output gets it all.
        is_largest = outputs == outputs.max(axis=1, keepdims=True)
        weights = estimates.clip(0) + np.finfo(float).tiny * is_largest
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
