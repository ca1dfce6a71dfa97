"""Data frames are matched by their columns' names, wherever rows come in."""

import numpy as np
import pandas as pd
import pytest

import hookprop
from support import problem

X, Y = problem(3, 2, kind="real")
INPUTS, TARGETS = pd.DataFrame(X, columns=list("abc")), pd.DataFrame(Y, columns=list("uv"))


@pytest.fixture(scope="module")
def result():
    return hookprop.train(INPUTS, TARGETS, validation=(INPUTS[list("cab")], TARGETS[list("vu")]))


def test_columns_in_another_order_give_the_same_answers(result):
    expected = hookprop.train(X, Y, validation=(X, Y))
    np.testing.assert_array_equal(result.history["val_loss"], expected.history["val_loss"])
    hookprop.save_weights(result, "weights.safetensors")
    for networks in (result, result.copy(), hookprop.load_weights("weights.safetensors")):
        np.testing.assert_array_equal(networks.predict(INPUTS[list("bca")]), expected.predict(X))


def test_other_columns_are_refused_and_arrays_go_by_position(result):
    renamed = INPUTS.rename(columns={"b": "price"})
    with pytest.raises(hookprop.HookpropError, match="lacks 'b' and has 'price'"):
        result.predict(renamed)
    np.testing.assert_array_equal(result.predict(renamed.to_numpy()), result.predict(INPUTS))


def test_networks_of_a_table_refuse_its_raw_rows():
    report = hookprop.train_table(INPUTS.assign(u=TARGETS["u"]), "u", epochs=1, seeds=1)
    with pytest.raises(hookprop.HookpropError, match="predict of the report"):
        report.result.predict(INPUTS)
