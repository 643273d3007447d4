"""Time the same work in this checkout and in an earlier commit, and a first run against a later one.

python -m benchmarks.against COMMIT [--only TEXT]

Times are seconds of CPU on one core, or of waiting where all cores are used. Each figure is the best of a few
runs, in which the two versions take turns. Run it on an idle machine.
"""

import argparse
import compileall
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

import historybias as hb
from benchmarks import literal
from benchmarks.features import COLUMNS, OBSERVER, flags, saved
from benchmarks.timing import print_table

ROOT = Path(__file__).resolve().parent.parent
SETUP = """
import time
import historybias as hb
observer = hb.HistoryObserver("response")
trials = hb.simulate(observer, 30, 360, seed=0)
hb.analyze(hb.simulate(observer, 6, 100))
"""
CPU, WAITING = "process_time", "perf_counter"
ANALYSIS = "Default analysis, 30 by 360"
# The code that is timed after SETUP, its clock, and how often each process runs it.
IN_PYTHON = {
    ANALYSIS: ("hb.analyze(trials)", CPU, 5),
    "Published analysis, 30 by 360": ("hb.analyze(trials, method='sheehan2023')", CPU, 5),
    "`power`, 400 experiments of 20 by 360": (
        "hb.power(observer, 20, 360, experiments=400, workers=1)",
        CPU,
        1,
    ),
    "`power` on all cores": ("hb.power(observer, 20, 360, experiments=400)", WAITING, 1),
    "`check_design`, 30 by 360": ("hb.analyze(trials, check_design=True, workers=1)", CPU, 1),
    "`check_design` on all cores": ("hb.analyze(trials, check_design=True)", WAITING, 1),
}
CHOICE_SETUP = """
import time
import historybias as hb
trials = hb.simulate(hb.ChoiceObserver(), 6, {}, seed=0, {})
hb.fit_choice(trials, "all", workers=1)
"""
CHOICE_FITS = {
    "Choice fit, 6 by 1,800": (1800, "", "'self-consistent'"),
    "Choice fit of three observers, 6 by 1,800": (1800, "", "'all'"),
    "Choice fit, 6 by 1,200 continuous stimuli": (1200, "stimulus_range=(-25, 25)", "'self-consistent'"),
}
SCHEDULES = "Writing 3,000 schedules"
FIRST_RUNS = {"analyze": ["../trials.csv", *flags(COLUMNS)], "demo": []}


def install(commit, folder):
    """Lay out the source of a commit, or of this checkout, as pip would: with bytecode and no other cache."""
    if commit is None:
        shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    else:
        subprocess.run(["git", "archive", "--output", f"{folder}.zip", commit, "src"], cwd=ROOT, check=True)
        shutil.unpack_archive(f"{folder}.zip", folder)
    compileall.compile_dir(folder, quiet=1)
    return folder / "src"


def run(source, arguments, **environment):
    """Run Python with this source, in a new folder. Return its seconds, and what it printed."""
    before = psutil.Process().cpu_times()
    printed = subprocess.check_output(
        [sys.executable, *arguments],
        cwd=tempfile.mkdtemp(dir="."),
        env=os.environ | {"PYTHONPATH": str(source)} | environment,
    )
    after = psutil.Process().cpu_times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, printed


def best_of(sources, timed, repeats):
    rounds = [[timed(source) for source in sources] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def in_python(sources, setup, code, clock, runs):
    timed = f"started = time.{clock}()\n{code}\nprint(time.{clock}() - started)\n"
    return best_of(sources, lambda at: min(map(float, run(at, ["-c", setup + timed * runs])[1].split())), 2)


def first_run_rows(sources, only):
    """A first run has no compiled code, and Matplotlib has not yet listed the fonts."""
    for command, options in FIRST_RUNS.items():
        if only in (name := f"`{command}`, first run after installing"):
            arguments, cells = ["-m", "historybias", command, *options], [name]
            for source in sources:
                empty = tempfile.mkdtemp(dir=Path.cwd())
                first, *later = (
                    run(source, arguments, NUMBA_CACHE_DIR=empty, MPLCONFIGDIR=empty)[0] for _ in range(3)
                )
                cells += [f"{first:.3g}", f"{min(later):.3g}", f"{first / min(later):.2f}"]
            yield cells


def speed_rows(sources, only):
    def row(name, before, now):
        return [name, f"{before:.3g}", f"{now:.3g}", f"{before / now:.1f}"]

    for name, timed in IN_PYTHON.items():
        if only in name:
            before, now = in_python(sources, SETUP, *timed)
            yield row(name, before, now)
            if name == ANALYSIS:
                yield row(
                    "The same, with the literal version as before", 30 * literal.analysed_participant(), now
                )
    for name, (trials, design, model) in CHOICE_FITS.items():
        if only in name:
            code = f"hb.fit_choice(trials, {model}, workers=1)"
            yield row(name, *in_python(sources, CHOICE_SETUP.format(trials, design), code, CPU, 3))
    if only in SCHEDULES:
        command = ["-m", "historybias", "schedule", *flags({"participants": 3000, "preset": "sheehan2023"})]
        yield row(SCHEDULES, *best_of(sources, lambda source: run(source, command)[0], 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the commit to compare with, such as f1fa8a8")
    parser.add_argument("--only", default="", help="time just the rows whose names hold this text")
    options = parser.parse_args()
    os.environ |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sources = [install(options.commit, Path(folder, "before")), install(None, Path(folder, "now"))]
        saved(hb.simulate(OBSERVER, 30, 360))
        print_table(["Work", "Before, s", "Now, s", "Times as fast"], speed_rows(sources, options.only))
        headings = [
            f"{when}: {what}" for when in ("Before", "Now") for what in ("first, s", "later, s", "ratio")
        ]
        print_table(["Work", *headings], first_run_rows(sources, options.only))


if __name__ == "__main__":
    main()
