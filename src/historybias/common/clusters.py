"""Running jobs on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from historybias.common.errors import InputError
from historybias.common.version import __version__

Outcome = TypeVar("Outcome")

active_client: ContextVar[Any] = ContextVar("active_client", default=None)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send the jobs of every `run_jobs` within to the Dask scheduler at this address, if one is given."""
    if scheduler is None:
        yield
        return
    with _connect(scheduler) as client:
        token = active_client.set(client)
        try:
            yield
        finally:
            active_client.reset(token)


def run_on_cluster(client: Any, calls: Sequence[Callable[[], Outcome]]) -> Iterator[Outcome]:
    """The outcome of each call, in order. The scheduler gets them all at once, as the cluster may grow."""
    import cloudpickle
    from distributed import KilledWorker

    # A call travels as bytes, and this function, being local, as code. So the scheduler needs none of our
    # modules, and a worker that lacks them fails the job, where it would otherwise fail to receive it.
    def run(version: str, call: bytes) -> Any:
        import pickle

        from historybias.common.version import __version__ as installed

        if installed != version:
            raise ImportError(f"it has historybias {installed}, not {version}")
        return pickle.loads(call)()

    waiting = deque(client.submit(run, __version__, cloudpickle.dumps(call), pure=False) for call in calls)
    try:
        while waiting:
            yield waiting.popleft().result()
    except ImportError as error:
        raise InputError(
            f"A Dask worker cannot run the job: {error}. Install the same packages on every machine."
        ) from error
    except (KilledWorker, CancelledError) as error:
        raise InputError(f"The Dask cluster gave up on a job: {error}") from error


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('scheduler needs Dask. Install it: pip install "distributed>=2025.1"') from error
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from error
