import numpy as np
import pytest

import hookprop
from hookprop.data import InputLayout, Parts

REGISTRY, PICTURE = hookprop.Registry(), (4, 4, 2)


def channel_means(x, net):
    _rows, _height, _width, _channels = x.shape
    return x.mean((1, 2))


@pytest.mark.parametrize(
    "options, shape",
    [
        ({"hidden": [8, 8]}, None),
        ({"hidden": "dropout, residual, 8"}, None),
        ({"hidden": "batch_norm, conv, flatten, 8"}, PICTURE),
        ({"hidden": [8, channel_means]}, PICTURE),
        ({"hidden": "gru", "input_shape": (4, 8)}, (4, 8)),
        ({"hidden": [8], "input_shape": (4, 8)}, (4, 8)),
    ],
)
def test_rows_stay_flat_if_the_layers_can_take_them_so(options, shape):
    assert InputLayout.of(REGISTRY, options, PICTURE) == InputLayout(shape)


@pytest.mark.parametrize(
    "options, message",
    [({"hidden": "gru"}, r"given \(rows, 4, 4, 2\)"), ({"input_shape": (5, 5)}, "a row has 32")],
)
def test_layers_or_a_shape_that_do_not_fit_are_refused(options, message):
    with pytest.raises(hookprop.HookpropError, match=message):
        InputLayout.of(REGISTRY, options, PICTURE)


def parts_of(x, hidden, row_shape):
    data = hookprop.Data(x.reshape(len(x), -1), np.eye(2)[np.arange(len(x)) % 2])
    layout = InputLayout.of(REGISTRY, {"hidden": hidden}, row_shape)
    return Parts.of_data(data, 0.2, 0.2, layout=layout)


def test_shaped_rows_get_one_scale_for_each_channel():
    x = np.random.default_rng(0).normal(np.arange(32).reshape(PICTURE), (1, 50), (40, *PICTURE))
    parts = parts_of(x, "conv", PICTURE)
    raw = x[parts.split.train]
    expected = (raw - raw.mean((0, 1, 2))) / raw.std((0, 1, 2))
    np.testing.assert_allclose(parts.train.x.reshape(raw.shape), expected)
    assert parts.train.input_shape == parts.validation.input_shape == PICTURE


def test_tokens_are_not_scaled_but_the_numbers_beside_them_are():
    def first_is_token(x, net):
        return net.apply("embedding", x[:, 0], tokens=40, width=2) * x[:, 1:]

    x = np.column_stack([np.arange(40.0)] * 2)
    parts = parts_of(x, [first_is_token], (2,))
    np.testing.assert_array_equal(parts.train.x[:, 0], x[parts.split.train, 0])
    assert parts.train.x[:, 1].std() == pytest.approx(1)


@pytest.mark.parametrize(
    "name, shape", [("digits", (8, 8, 1)), ("faces(rows=3, size=6)", (6, 6, 1)), ("iris", None)]
)
def test_pictures_are_flat_and_say_their_shape(name, shape):
    data = REGISTRY.find(hookprop.Dataset, name)()
    assert data.input_shape == shape and data.x.ndim == 2
