"""Clocks and memory."""

import contextlib
import os
import subprocess
import time

import psutil

from benchmarks.features import FEATURES

SECONDS_OF_REPEATS = 2.0


def best_of_repeats(timed):
    """The least of `timed()`'s results, of as many as fit in a short while. Tuples compare by their first."""
    started, results = time.perf_counter(), [timed()]
    while time.perf_counter() - started < SECONDS_OF_REPEATS:
        results.append(timed())
    return min(results)


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_megabytes(pid, running):
    process, peak = psutil.Process(pid), 0
    with contextlib.suppress(psutil.NoSuchProcess):
        while running():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    return peak / 1e6


def run_command(arguments, **environment):
    """A process's seconds and peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=os.environ | environment)
    peak = peak_megabytes(process.pid, lambda: process.poll() is None)
    if process.wait():
        raise SystemExit(f"Failed: {arguments}")
    return time.perf_counter() - started, peak


def in_python(name, people, folder):
    """Runs in a fresh process, after a small job has loaded the compiled code."""
    os.chdir(folder)
    prepare, sizes = FEATURES[name]
    prepare(sizes[0]).python()
    work = prepare(people)
    took = best_of_repeats(lambda: seconds(work.python))
    return took, work.command, work.literal() / took if work.literal else None


def print_table(headings, rows):
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
