"""Step hooks that are traced and compiled into the step: `hookimpl(compiled=True)`."""
