import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import hookprop
from support import problem

WIGGLE = """
    import numpy as np
    import hookprop

    def wiggle(x, a=1.0):
        return x + np.sin(a * x) ** 2 / a

    @hookprop.hookimpl
    def register_activations():
        return [hookprop.Activation(wiggle, learn=["a"], per="unit")]
"""
X, Y = problem(3, 2)


def untrained(hidden=4, **options):
    return hookprop.train(X, Y, hidden=hidden, epochs=0, **options)


@pytest.mark.parametrize("seeds", [1, 40])  # The engine lays these out differently.
def test_safetensors_itself_reads_what_was_saved(seeds):
    result = untrained(seeds=seeds, activation="leaky_relu(slope=0.3)")
    hookprop.save_weights(result, "w.safetensors")
    arrays, loaded = (
        safetensors.numpy.load_file("w.safetensors"),
        hookprop.load_weights("w.safetensors"),
    )
    for name, array in result.arrays.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)
        np.testing.assert_array_equal(loaded.arrays[name], array, strict=True)
    assert loaded.activations[0].parameters["slope"] == 0.3


def test_learned_parameters_return_only_with_the_same_formula(write):
    result = untrained(activation="wiggle", plugins=[write("wiggle.py", WIGGLE)])
    result.learned[0]["a"] = [[2, 3, 4, 5]]
    hookprop.save_weights(result, "w")
    write("wiggle.py", WIGGLE + "    # A remark changes nothing.\n")
    assert hookprop.load_weights("w", plugins=["wiggle.py"]).learned[0]["a"].tolist() == [
        [2, 3, 4, 5]
    ]
    np.testing.assert_array_equal(hookprop.load_weights("w").predict(X), result.predict(X))
    with pytest.raises(hookprop.HookpropError, match="other learned parameters"):
        hookprop.load_weights("w", into=untrained())
    write("wiggle.py", WIGGLE.replace("** 2 / a", "** 2"))  # The same function where a is 1.
    with pytest.raises(hookprop.HookpropError, match="'wiggle' has changed"):
        hookprop.load_weights("w", plugins=["wiggle.py"])


@pytest.mark.parametrize(
    "saved, wanted, places",
    [
        ([5], [0, 1], [0, 0]),
        ([0, 1, 2], [2], [2]),
        ([0, 1, 2], [7, 8], [0, 1]),
        (2, [8, 9], [0, 1]),
    ],
)
def test_each_seed_gets_its_network(saved, wanted, places):
    hookprop.save_weights(source := untrained(seeds=saved), "w")
    loaded = hookprop.load_weights("w", into=untrained(seeds=wanted, initializer="constant"))
    np.testing.assert_array_equal(loaded.weights[1], source.weights[1][places])


@pytest.mark.parametrize(
    "options, message",
    [({"hidden": 5}, "3-4-2 networks, and these are 3-5-2"), ({"seeds": 3}, "too few")],
)
def test_networks_that_do_not_fit_are_left_as_they_were(options, message):
    hookprop.save_weights(untrained(seeds=[8, 9]), "w")
    with pytest.raises(hookprop.HookpropError, match=message):
        hookprop.load_weights("w", into=(target := untrained(**options)))
    np.testing.assert_array_equal(target.weights[0], untrained(**options).weights[0])


def test_weights_that_are_not_finite_are_refused_unless_a_sound_network_is_among_them():
    source = untrained(seeds=[0, 1]).copy()
    source.weights[0][0, 0, 0] = np.nan
    hookprop.save_weights(source, "w")
    with pytest.raises(hookprop.HookpropError, match="NaN or infinite"):
        hookprop.load_weights("w", into=untrained(seeds=[0]))
    assert np.isnan(hookprop.load_weights("w", into=untrained(seeds=[0, 1])).weights[0][0, 0, 0])


def test_activations_can_be_required_to_give_the_same_values():
    hookprop.save_weights(untrained(activation="tanh"), "w")
    hookprop.load_weights("w", into=untrained(activation="tanh(x)"), same_activations=True)
    with pytest.raises(hookprop.HookpropError, match="with the activation tanh in layer 0"):
        hookprop.load_weights("w", into=untrained(activation="relu"), same_activations=True)


def test_every_truncation_is_refused():
    hookprop.save_weights(untrained(), "w")
    whole = Path("w").read_bytes()
    for length in range(0, len(whole), 7):
        Path("cut").write_bytes(whole[:length])
        with pytest.raises(hookprop.HookpropError, match="cut is cut short"):
            hookprop.load_weights("cut")


def test_a_flipped_bit_is_refused_or_changes_nothing():
    hookprop.save_weights(untrained(), "w")
    whole, expected = Path("w").read_bytes(), hookprop.load_weights("w").predict(X)
    for place in range(0, len(whole), 11):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        Path("flipped").write_bytes(damaged)
        with contextlib.suppress(hookprop.HookpropError):
            np.testing.assert_array_equal(hookprop.load_weights("flipped").predict(X), expected)


def test_a_file_that_is_edited_on_purpose_opens_without_its_checksum():
    hookprop.save_weights(untrained(), "w")
    with safetensors.safe_open("w", "numpy") as file:
        metadata = file.metadata()
    arrays = safetensors.numpy.load_file("w")
    arrays["0.biases"] = arrays["0.biases"] + 1
    safetensors.numpy.save_file(arrays, "edited", metadata)
    with pytest.raises(hookprop.HookpropError, match="hookprop/checksum"):
        hookprop.load_weights("edited")
    del arrays["hookprop/checksum"]
    safetensors.numpy.save_file(arrays, "edited", metadata)
    np.testing.assert_array_equal(hookprop.load_weights("edited").biases[0], arrays["0.biases"])


@pytest.mark.parametrize(
    "metadata, message",
    [(None, "not Hookprop's"), ({"hookprop": json.dumps({"format": 3})}, "Upgrade")],
)
def test_foreign_and_newer_files_are_refused(metadata, message):
    safetensors.numpy.save_file({"a": np.zeros(1)}, "w", metadata)
    with pytest.raises(hookprop.HookpropError, match=message):
        hookprop.load_weights("w")


def test_a_failing_write_keeps_the_earlier_file(monkeypatch, tmp_path):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    hookprop.save_weights(untrained(), "w")
    before = Path("w").read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(hookprop.HookpropError, match="Cannot write w: No space"):
        hookprop.save_weights(untrained(seeds=2), "w")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
