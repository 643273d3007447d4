"""Print, as Markdown, the time and peak memory of every feature through Python and the command line.

python -m benchmarks [--only TEXT] [--most PARTICIPANTS]
"""

import argparse
import contextlib
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import historybias as hb
from benchmarks.features import DATA, FEATURES, OBSERVER, sheehan
from benchmarks.timing import best_of_repeats, in_python, peak_megabytes, print_table, run_command, seconds

PYTHON, COMMAND = [sys.executable, "-c"], [sys.executable, "-m", "historybias"]


def feature_row(name, people):
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn) as pool,
        contextlib.chdir(folder),
    ):
        pid = pool.submit(os.getpid).result()
        future = pool.submit(in_python, name, people, folder)
        memory = peak_megabytes(pid, lambda: not future.done())
        took, command, ratio = future.result()
        cells = [
            name,
            f"{people:,}",
            f"{took:.3g}",
            f"{memory:,.0f}",
            f"{ratio:,.0f}" if ratio else "",
            "",
            "",
        ]
        if command:
            took, memory = best_of_repeats(lambda: run_command([*COMMAND, *command]))
            cells[-2:] = f"{took:.3g}", f"{memory:,.0f}"
    return cells


def waiting_rows():
    """What a person waits for, beside what they would wait for anyway."""
    pandas, usual = [*PYTHON, "import pandas"], [*PYTHON, "import pandas, scipy, matplotlib.pyplot"]
    pairs = {
        "`import historybias`, over importing pandas": ([*PYTHON, "import historybias"], pandas),
        "`analyze --help`, over importing pandas": ([*COMMAND, "analyze", "--help"], pandas),
    }
    if DATA:
        analyze = [*COMMAND, *sheehan(18).command]
        pairs["`analyze` on Sheehan's data, over importing pandas, SciPy and pyplot"] = (analyze, usual)
    for name, pair in pairs.items():
        ours, theirs = map(
            min, zip(*([run_command(item)[0] for item in pair] for _ in range(5)), strict=True)
        )
        yield [name, f"{ours:.3g}", f"{ours / theirs:.2f}"]
    if DATA:
        for paper in ("sheehan2023", "luu-stocker"):
            yield [
                f"`reproduce {paper}`",
                f"{run_command([*COMMAND, 'reproduce', paper, '--out', paper])[0]:.3g}",
                "",
            ]


def core_rows():
    choices = hb.simulate(hb.ChoiceObserver(), 60, preset="luu-stocker-1")
    jobs = {
        "Power, 400 experiments": lambda workers: hb.power(OBSERVER, workers=workers),
        "Choice fits, 60 participants": lambda workers: hb.fit_choice(choices, workers=workers),
    }
    for name, job in jobs.items():
        one, two = (min(seconds(lambda n=n, job=job: job(n)) for _ in range(2)) for n in (1, 2))
        yield [f"{name}, on two cores: speed over one", f"{two:.3g}", f"{one / two:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", help="time just the features whose names hold this text")
    parser.add_argument(
        "--most", type=int, default=sys.maxsize, help="skip sizes above this many participants"
    )
    options = parser.parse_args()
    # The figures are for one core, also in the processes started from here.
    os.environ |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    wanted = [
        (name, people)
        for name, (_, sizes) in FEATURES.items()
        for people in sizes
        if (options.only or "") in name and people <= options.most
    ]
    headings = ["Work", "Participants", "Python, s", "MB", "Times the literal version", "Command, s", "MB"]
    print_table(headings, (feature_row(*item) for item in wanted))
    if options.only is None:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            print_table(
                ["Work", "Seconds", "Ratio"], (row for rows in (waiting_rows(), core_rows()) for row in rows)
            )


if __name__ == "__main__":
    main()
