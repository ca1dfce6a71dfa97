"""`predict` against onnxruntime, which runs our own export of the same network."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from layer_workloads import LAYERS
from timing import least_seconds, print_header, print_row

import hookprop

NETWORKS = {
    "64-32-32-10 mish": ({"hidden": [32, 32], "activation": "mish"}, (64,), 10**6),
    "40-100-100-10 relu": ({"hidden": [100, 100], "activation": "relu"}, (40,), 10**6),
    "conv1d": ({"hidden": LAYERS["conv1d-16"].hidden, "activation": "relu"}, (40, 1), 10**5),
}


def microseconds(calls, x, repeats):
    def repeated(call):
        return lambda: [call(x) for _ in range(repeats)]

    return [1e6 * each / repeats for each in least_seconds(*map(repeated, calls), pause=0.2)]


def main():
    print_header("Predicting (microseconds)", "Network", "Rows", "Hookprop", "onnxruntime", "Ratio")
    rng = np.random.default_rng(0)
    for name, (options, shape, many) in NETWORKS.items():
        x = rng.standard_normal((many, *shape), np.float32)
        labels = np.arange(100) % 10
        result = hookprop.train(
            x[:100], labels, input_shape=shape, loss="cross_entropy", epochs=1, **options
        )
        with tempfile.TemporaryDirectory() as folder:
            hookprop.export_onnx(result, path := Path(folder, "network.onnx"))
            session = onnxruntime.InferenceSession(path)
        given, wanted = session.get_inputs()[0].name, [session.get_outputs()[0].name]

        def theirs(x, session=session, given=given, wanted=wanted):
            return session.run(wanted, {given: x})

        np.testing.assert_allclose(result.predict(x[:9])[0], theirs(x[:9])[0], atol=1e-5)
        for rows, repeats in ((1, 2000), (many, 1)):
            ours, peer = microseconds([result.predict, theirs], x[:rows], repeats)
            print_row(name, f"{rows:,}", f"{ours:,.1f}", f"{peer:,.1f}", f"{peer / ours:.2f}")
