"""Trains under a hail of signals: `python tests/engine/interrupt.py COUNT`.

Each training is interrupted at a random moment, some twice. Afterwards each kind must still give
the bits that it gave before.
"""

import faulthandler
import random
import signal
import sys
import time

import numpy as np

import hookprop


@hookprop.hookimpl
def post_backprop(gradients):
    gradients.biases[0] *= 0.5


X = np.random.default_rng(0).standard_normal((64, 8))
IN_PYTHON = hookprop.Activation(lambda x: np.sin(np.asarray(x)), derivative=np.cos)
KINDS = [
    {"hidden": [40], "seeds": 16, "epochs": 20},
    {"hidden": [4], "seeds": 300, "epochs": 10},
    {"hidden": [300, 300], "batch_size": 64, "epochs": 4},  # One network, shared by a team.
    {"hidden": [100], "seeds": 32, "epochs": 3, "plugins": [post_backprop]},
    {"hidden": [8], "seeds": 2, "epochs": 10, "activation": IN_PYTHON},
    {"hidden": [60, 60], "seeds": 64, "epochs": 100},  # So long that the caller only listens.
]


def weights_of(options):
    return hookprop.train(X, X, threads=2, **options).weights[0]


def interrupt(number, frame):
    if is_armed:
        raise KeyboardInterrupt


faulthandler.enable()
moments, expected, caught, is_armed = random.Random(0), list(map(weights_of, KINDS)), 0, False
signal.signal(signal.SIGALRM, interrupt)
while caught < int(sys.argv[1]):
    faulthandler.dump_traceback_later(60, exit=True)
    kind = moments.randrange(len(KINDS))
    is_new = moments.random() < 0.02  # Then the signal finds it compiling.
    options = KINDS[kind] | ({"activation": f"tanh({time.time() % 1}*x)"} if is_new else {})
    again = moments.choice([0, moments.uniform(5e-5, 1e-3)])
    try:
        is_armed = True
        signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-5, 0.008), again)
        weights = weights_of(options)
        is_armed = False
        assert is_new or np.array_equal(weights, expected[kind])
    except BaseException as error:
        is_armed = False
        # Python itself wraps an interrupt that lands in some places, such as a class being made.
        if KeyboardInterrupt not in map(type, (error, error.__cause__, error.__context__)):
            raise
        caught += 1
    signal.setitimer(signal.ITIMER_REAL, 0)

assert all(map(np.array_equal, map(weights_of, KINDS), expected))
print(caught)
