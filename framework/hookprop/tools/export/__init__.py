"""Trained networks as an ONNX model."""

import hookprop
from hookprop.tools.export import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.export)]
