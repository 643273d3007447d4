import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest
from threadpoolctl import threadpool_info

import historybias as hb
from historybias.common.parallel import cluster, run_jobs

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
STUDY = {
    "observer": hb.CurveObserver(0, 4),
    "participants": 6,
    "trials": [60, 90],
    "seed": 0,
    "experiments": 40,
}


@pytest.fixture(scope="module")
def local_table():
    return hb.power(**STUDY, workers=1).power


def test_small_jobs_start_no_process_and_use_one_blas_thread():
    def look(job):
        return job, os.getpid(), max(pool["num_threads"] for pool in threadpool_info())

    assert list(run_jobs(look, range(3), "")) == [(job, os.getpid(), 1) for job in range(3)]


def test_one_worker_and_two_give_the_same_table(local_table):
    pd.testing.assert_frame_equal(hb.power(**STUDY, workers=2).power, local_table, check_exact=True)


def test_a_cluster_gives_the_same_table_though_a_worker_is_killed(local_table):
    distributed = pytest.importorskip("distributed")
    with (
        # Dask waits this long before it gives up on the results that the dead worker held.
        pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "5s"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as workers,
        ThreadPoolExecutor(1) as background,
    ):
        scheduler = workers.scheduler
        processes = {nanny.worker_address: nanny.pid for nanny in workers.workers.values()}
        running = background.submit(hb.power, **STUDY, scheduler=workers.scheduler_address)
        while not running.done() and not any(
            group.states["memory"] + group.states["forgotten"]
            for group in list(scheduler.task_groups.values())
        ):
            time.sleep(0.005)
        busy = next(address for address in processes if scheduler.workers[address].processing)
        os.kill(processes[busy], getattr(signal, "SIGKILL", signal.SIGTERM))
        assert not running.done()
        pd.testing.assert_frame_equal(running.result(timeout=300).power, local_table, check_exact=True)
        assert busy not in scheduler.workers


def test_jobs_wait_for_a_clusters_only_worker():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as workers:
        with cluster(workers.scheduler_address):
            threading.Timer(0.2, workers.scale, [1]).start()
            processes = set(run_jobs(lambda _: os.getpid(), range(3), ""))
        # A worker can finish the jobs before the cluster has put it on its list.
        deadline = time.monotonic() + 30
        while not workers.workers and time.monotonic() < deadline:
            time.sleep(0.01)
        assert processes == {nanny.pid for nanny in workers.workers.values()}


def test_an_address_that_cannot_be_a_scheduler_is_refused():
    pytest.importorskip("distributed")
    with pytest.raises(hb.InputError, match="No Dask scheduler"), cluster("nonsense://127.0.0.1:1"):
        pass


@pytest.fixture
def one_worker():
    """A cluster that gives up on a job once it has killed one worker."""
    distributed = pytest.importorskip("distributed")
    with (
        pytest.importorskip("dask").config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as workers,
        distributed.Client(workers, set_as_default=False) as client,
        cluster(workers.scheduler_address),
    ):
        yield client


def test_a_failure_on_a_cluster_is_raised_with_its_cause(one_worker):
    with pytest.raises(ZeroDivisionError):
        list(run_jobs(lambda job: 1 / job, [1, 0], ""))
    one_worker.run(lambda: setattr(sys.modules["historybias.common.version"], "__version__", "0.0"))
    with pytest.raises(hb.InputError, match=r"it has historybias 0\.0"):
        list(run_jobs(abs, [1], ""))
    one_worker.run(lambda: sys.modules.update({"historybias.common.version": None}))
    with pytest.raises(hb.InputError, match=r"cannot run the job: .*historybias"):
        list(run_jobs(abs, [1], ""))


def test_a_job_that_kills_its_workers_ends_the_run(one_worker):
    with pytest.raises(hb.InputError, match=r"gave up on a job: .*died"):
        list(run_jobs(os._exit, [1], ""))


BUSY_WORKERS = """
import time
from historybias.common.parallel import run_jobs
for _ in run_jobs(time.sleep, [0, 60, 60], "", workers=2):
    print(flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_workers_end_with_their_parent(end):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", BUSY_WORKERS], **pipes) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        getattr(parent, end)()
        parent.communicate(timeout=30)  # The children hold its output open for as long as they live.
    assert len(children) >= 2
