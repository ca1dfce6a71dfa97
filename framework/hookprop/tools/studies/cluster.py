"""Computing cells on Dask distributed. Only the process that asked writes any file."""

import functools
import pickle
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hookprop.errors import HookpropError
from hookprop.runs.store.inputs import Inputs
from hookprop.tools.studies.cells import Cell, Compute, Failure, Outcome, attempt
from hookprop.tools.studies.store import Store
from hookprop.tools.studies.workbench import Parcel, Workbench

SECONDS_TO_CONNECT = 10


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """A client for a scheduler's address. The user's own client, or None, is left as it is."""
    if not isinstance(client, str):
        if client is not None and not hasattr(client, "submit"):
            raise HookpropError(f"client must be a Dask client or an address, not {client!r}.")
        yield client
        return
    try:
        from distributed import Client
    except ImportError:
        raise HookpropError("A scheduler needs Dask. Run: pip install distributed") from None
    try:
        opened = Client(client, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HookpropError(
            f"Cannot reach a Dask scheduler at {client!r} ({error}). Give the address that "
            "`dask scheduler` prints."
        ) from None
    with opened:
        yield opened


def announce_wait(client: Any) -> None:
    if not client.nthreads():
        print("The scheduler has no workers yet. Waiting for one.", file=sys.stderr)


def changed_on_worker(client: Any, inputs: Inputs) -> Any:
    """The files and libraries that count are the workers'."""
    return client.submit(functools.partial(Inputs.changed, inputs), pure=False).result()


def _on_worker(
    parcel: Parcel, compute: Compute, pickled: bytes
) -> tuple[Sequence[Outcome] | None, Inputs]:
    with parcel.unpacked() as bench:
        return attempt(compute, bench, *pickle.loads(pickled))


def on_cluster(
    client: Any,
    compute: Compute,
    bench: Workbench,
    jobs: Sequence[Sequence[Cell]],
    store: Store | None,
) -> Generator[tuple[Cell, Outcome]]:
    """Outcomes as they arrive. Dask itself repeats the work of a worker that dies."""
    import cloudpickle  # type: ignore[import-untyped]
    from distributed import as_completed

    parcel, arrivals, waiting = Parcel(bench.plugins), as_completed(loop=client.loop), {}

    def submit(job: Sequence[Cell]) -> None:
        # As bytes, so that Dask neither searches the work for tasks nor opens it on the scheduler.
        pickled = cloudpickle.dumps(
            ([cell.work for cell in job], store.paths_in(job) if store else None)
        )
        future = client.submit(_on_worker, parcel, compute, pickled, pure=False)
        waiting[future] = job
        arrivals.add(future)

    try:
        for job in jobs:
            submit(job)
        for future in arrivals:
            job = waiting.pop(future)
            if future.status == "cancelled":
                raise HookpropError(
                    "The scheduler dropped the study. Start it again: stored cells are reused."
                )
            try:
                outcomes, inputs = future.result()
                if store:
                    store.note(inputs)
            except Exception as error:  # such as a cell that kills every worker it is given to
                outcomes = [Failure.of(error)] if len(job) == 1 else None
            if outcomes is None:
                for cell in job:
                    submit([cell])
            else:
                yield from zip(job, outcomes, strict=True)
    finally:
        for future in waiting:
            future.release()
