"""A network as a scikit-learn regressor."""

from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from hookprop import Array
from hookprop.tools.estimators.base import FLOATS, NetworkEstimator
from hookprop.tools.estimators.inputs import flat_rows, row_weights


class HookpropRegressor(RegressorMixin, NetworkEstimator):  # type: ignore[misc]
    """A regressor for one or several targets; by default a linear output and the squared error."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y, is_first=True)
        return self._fit(X, y, row_weights(sample_weight, len(y)))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One more epoch, on these rows."""
        X, y = self._checked(X, y, not self.__sklearn_is_fitted__())
        return self._partial_fit(X, y, row_weights(sample_weight, len(y)))

    def _checked(self, X: Any, y: Any, is_first: bool) -> tuple[Array, Array]:
        X = flat_rows(X, self.input_shape)
        X, y = validate_data(
            self, X, y, dtype=FLOATS, multi_output=True, y_numeric=True, reset=is_first
        )
        return X, y

    def _default_options(self) -> dict[str, Any]:
        return {"output": "identity"} if self.output is None else {}

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
