"""Running independent jobs on one core, all cores, or a cluster, with the same results on each."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from historybias.common.clusters import active_client, run_on_cluster
from historybias.common.clusters import cluster as cluster
from historybias.common.options import whole_number

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_SECONDS_WORTH_PROCESSES = 2.5
_SECONDS_BEFORE_PROGRESS = 1.0
_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.5


def run_jobs(
    function: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    label: str,
    workers: int | None = None,
    long: bool = False,
) -> Iterator[Outcome]:
    """Yield `function(job)` for each job, in order, with a progress bar if that takes a while.

    Each job must carry its own seed. `workers=None` uses all cores if that is worth it, and within `cluster`
    the jobs go there. `long` says that these jobs are part of work that is worth starting processes for,
    however quick they are themselves.
    """
    from tqdm import tqdm

    if workers is not None:
        whole_number("workers", workers, 1)
    calls = [partial(_on_one_thread, function, job) for job in jobs]
    outcomes: Iterator[Outcome]
    if workers == 1:
        outcomes = (call() for call in calls)
    elif (client := active_client.get()) is not None:
        outcomes = run_on_cluster(client, calls)
    elif workers or long:
        outcomes = _on_cores(calls, workers)
    else:
        outcomes = _here_until_slow(calls)
    yield from tqdm(outcomes, label, len(jobs), leave=False, disable=None, delay=_SECONDS_BEFORE_PROGRESS)


def _here_until_slow(calls: Sequence[Callable[[], Outcome]]) -> Iterator[Outcome]:
    """Processes take about a second to start, so work here until the rest looks worth them."""
    for done, call in enumerate(calls, 1):
        started = time.perf_counter()
        outcome = call()
        remaining_seconds = (time.perf_counter() - started) * (len(calls) - done)
        yield outcome
        if done > 1 and remaining_seconds > _SECONDS_WORTH_PROCESSES:  # The first may have been compiling.
            yield from _on_cores(calls[done:], None)
            return


def _on_cores(calls: Sequence[Callable[[], Outcome]], workers: int | None) -> Iterator[Outcome]:
    import joblib

    pool = joblib.Parallel(
        workers or -1, "loky", "generator", initializer=_end_with_parent, initargs=(os.getpid(),)
    )
    with _blas().limit(limits=1):
        yield from pool(joblib.delayed(call)() for call in calls)


def _end_with_parent(parent: int) -> None:
    """Make this worker process end when its parent does, even if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS_AT_PARENT)
        os._exit(1)

    if os.name == "posix":  # On Windows a process is not told that it has lost its parent.
        threading.Thread(target=watch, daemon=True).start()


def _on_one_thread(function: Callable[[Job], Outcome], job: Job) -> Outcome:
    # One BLAS thread avoids oversubscription and keeps the order of sums the same everywhere.
    with _blas().limit(limits=1):
        return function(job)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
