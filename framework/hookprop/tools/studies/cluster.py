"""Computing cells on Dask distributed. Only the process that asked writes any file."""

import pickle
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import hookprop
from hookprop import HookpropError, Lab
from hookprop.tools.studies.cells import Attempt, Failure, Group

SECONDS_TO_CONNECT = 10


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """A client for a scheduler's address. The user's own client, or None, is left as it is."""
    if not isinstance(client, str | None) and not hasattr(client, "submit"):
        raise HookpropError(f"client must be a Dask client or an address, not {client!r}.")
    with _connect(client) if isinstance(client, str) else nullcontext(client) as opened:
        if opened and not opened.nthreads():
            print("The scheduler has no workers yet. Waiting for one.", file=sys.stderr)
        yield opened


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise HookpropError("A scheduler needs Dask. Run: pip install distributed") from None
    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HookpropError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints."
        ) from None


def _on_worker(installed_code: str, plugins: bytes, group: bytes) -> Any:
    if installed_code != hookprop.files.installed_code():
        raise HookpropError(
            "A worker has other versions of Hookprop, NumPy or the installed plugins. "
            "Install the same ones everywhere, and restart the workers."
        )
    lab = Lab(plugins=pickle.loads(plugins), threads=1)  # Dask gives each thread its own work.
    return pickle.loads(group).attempt(lab)


def attempts_on(client: Any, lab: Lab, groups: Iterable[Group]) -> Generator[tuple[Group, Attempt]]:
    """In the order of their arrival. Dask itself repeats the work of a worker that dies."""
    import cloudpickle  # type: ignore[import-untyped]
    from distributed import as_completed

    # As bytes, so that Dask neither searches the work for tasks nor opens it on the scheduler.
    code, plugins = hookprop.files.installed_code(), cloudpickle.dumps(lab.registry.given)
    waiting = {}
    try:
        for group in groups:
            future = client.submit(_on_worker, code, plugins, cloudpickle.dumps(group), pure=False)
            waiting[future] = group
        for future in as_completed(list(waiting), loop=client.loop):
            if future.status == "cancelled":
                raise HookpropError(
                    "The scheduler dropped the study. Start it again: stored cells are reused."
                )
            try:
                attempt = future.result()
            except Exception as error:  # Such as a cell that kills every worker it is given to.
                attempt = Failure.of(error), None
            yield waiting.pop(future), attempt
    finally:
        for future in waiting:
            future.release()
