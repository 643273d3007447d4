"""Running independent jobs on one core, all cores, or a cluster, with the same results on each."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from historybias.common.errors import InputError
from historybias.common.options import whole_number

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_SECONDS_WORTH_PROCESSES = 4.0
_SECONDS_BEFORE_PROGRESS = 1.0


def run_jobs(
    function: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    label: str,
    workers: int | None = None,
    threads: bool = False,
    long: bool = False,
) -> Iterator[Outcome]:
    """Yield `function(job)` for each job, in order, with a progress bar if that takes a while.

    Each job must carry its own seed. `workers=None` uses all cores, or the joblib backend that the caller
    has configured. `threads` suits a `function` that spends its time in compiled kernels. `long` says
    that these jobs are part of work that is worth starting processes for, however quick they are themselves.
    """
    from tqdm import tqdm

    if workers is not None:
        whole_number("workers", workers, 1)
    outcomes = _outcomes(function, jobs, workers, threads, long)
    yield from tqdm(outcomes, label, len(jobs), leave=False, disable=None, delay=_SECONDS_BEFORE_PROGRESS)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send the jobs of every `run_jobs` within to the Dask scheduler at this address, if one is given."""
    if scheduler is None:
        yield
        return
    import joblib

    with _connect(scheduler) as client:
        from joblib._dask import DaskDistributedBackend

        class Growing(DaskDistributedBackend):  # type: ignore[misc]
            def effective_n_jobs(self, n_jobs: int) -> int:
                # Workers may still be queueing. With one, joblib would run everything here instead.
                return max(2, sum(client.nthreads().values()))

        with joblib.parallel_config(Growing(client=client)):
            yield


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('scheduler needs Dask. Install it: pip install "historybias[dask]"') from error
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from error


def _outcomes(
    function: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int | None, threads: bool, long: bool
) -> Iterator[Outcome]:
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    on_cluster = hasattr(backend, "client")
    done = 0
    # Processes take about a second to start, so work here until the rest looks worth them.
    while done < len(jobs) and (workers == 1 or (workers is None and not (threads or long or on_cluster))):
        started = time.perf_counter()
        outcome = _on_one_thread(function, jobs[done])
        done += 1
        remaining_seconds = (time.perf_counter() - started) * (len(jobs) - done)
        yield outcome
        if workers is None and done > 1 and remaining_seconds > _SECONDS_WORTH_PROCESSES:
            break
    if done < len(jobs):
        pool = joblib.Parallel(
            workers or -1,
            prefer="threads" if threads else None,
            return_as="generator",
            # A cluster may grow, and its scheduler can share out only the jobs that it has been given.
            pre_dispatch="all" if on_cluster else "2 * n_jobs",
        )
        with _blas().limit(limits=1):
            # As an argument, a large job would be stored on one Dask worker, and be lost if that one died.
            yield from pool(joblib.delayed(partial(_on_one_thread, function, job))() for job in jobs[done:])


def _on_one_thread(function: Callable[[Job], Outcome], job: Job) -> Outcome:
    # One BLAS thread avoids oversubscription and keeps the order of sums the same everywhere.
    with _blas().limit(limits=1):
        return function(job)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
