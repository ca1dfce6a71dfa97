"""Ways to choose the first weights. Biases start at zero unless the docstring says otherwise."""

import hookprop
from hookprop_plugins.initializers import plain, scaled


@hookprop.hookimpl
def register_initializers() -> list[hookprop.Initializer]:
    return [*plain.INITIALIZERS, *scaled.INITIALIZERS]
