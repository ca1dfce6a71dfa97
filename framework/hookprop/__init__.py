"""Hookprop: a laboratory for small neural networks.

The public API is listed in `__init__.pyi`. Each name is imported when it is first used, so
that a plugin which only registers a formula starts no compiler and draws no figure.
"""

import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# An estimator that 0.1.0 pickled names its class by this path.
sys.modules["hookprop.interop"] = sys.modules["hookprop.interop.estimators"] = sys.modules[__name__]
