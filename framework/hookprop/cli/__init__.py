"""The `hookprop` command."""

import gc
import signal
import sys


def main() -> None:
    # Imports make many objects and no garbage. Looking for some, now and again at exit, would
    # take a fifth of a short command.
    gc.disable()
    try:
        from hookprop.cli.app import run_command  # Only here, so that Ctrl-C in it is caught too.

        run_command()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
