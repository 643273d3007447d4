"""Feed the reader random expressions and damaged files. Anything but an InputError fit to print is a fault.

Usage: python validation/reading_fuzz.py [CASES] [SEED]
"""

import random
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import historybias as hb

USUAL = {"stimulus": "ori", "response": "resp", "participant": "who", "trial": "trial", "period": 180}
ROLES = [*USUAL, "where", "block", "condition", "moderator", "inducer", "choice", "feedback", "boundary"]
ROLES += ["missing", "flags"]
ATOMS = [
    "ori",
    "resp",
    "who",
    "trial",
    "error",
    "'P1'",
    "''",
    "0",
    "1",
    "-1",
    "1e999",
    "pi",
    "True",
    "resp.x",
]
SHAPES = ["{} + {}", "{} / {}", "{} ** {}", "{} % {}", "{} == {}", "{} < {}", "{} and {}", "{} in [{}]"]
SHAPES += ["not {}", "({})", "abs({})", "log({})", "atan2({}, {})", "number({})", "number({}, {})", "{}={}"]
NOISE = [*"()[]{}`'\",.~!&|=:\\\0\n é²_", "_0", "_9", "lambda", " if ", "1j", "...", "9" * 400, "abs"]
PIECES = [b'"', b",", b"\n", b"\0", b"\xff", b"[", b"{", b"}", b"-", b"1e999", b"NaN", b"who", b"null", b"\t"]


def fault(source, options):
    try:
        with warnings.catch_warnings(action="error"):
            hb.read_trials(source, **(USUAL | options))
    except hb.InputError as refusal:
        return [f"{options}: prints bytes: {refusal}"] if "\\x" in str(refusal) and not options else []
    except Exception as error:
        return [f"{getattr(source, 'name', '')} {options}: {error!r}"]
    return []


def expression(rng, depth=3):
    if not depth or rng.random() < 0.25:
        return rng.choice(ATOMS if rng.random() < 0.93 else NOISE)
    return rng.choice(SHAPES).format(expression(rng, depth - 1), expression(rng, depth - 1))


def expressions(table, rng, cases):
    options = (
        {role: expression(rng) for role in rng.sample(ROLES, rng.choice([1, 1, 2]))} for _ in range(cases)
    )
    return [found for own in options for found in fault(table, own)]


def files(inputs, folder, rng, cases):
    samples, found = sorted(path for path in inputs.rglob("*.*") if path.is_file()), []
    for _ in range(cases):
        sample = rng.choice(samples)
        data = bytearray(sample.read_bytes())
        for _ in range(rng.choice([1, 1, 3, 20])):
            at = rng.randrange(min(len(data), rng.choice([60, 600, len(data)])) + 1) if data else 0
            new = rng.choice([rng.choice(PIECES), rng.randbytes(1), b""])
            data[at : at + rng.choice([len(new)] * 12 + [0, 1, 1, 9, 9, len(data)])] = new
        path = folder / (sample.name if rng.random() < 0.9 else rng.choice(samples).name)
        path.write_bytes(data)
        found += fault(path, rng.choice([{}, {}, {"trial": None}, {"participant": None}]))
    return found


def main(cases=10_000, seed=0):
    inputs, rng = Path(__file__).parents[1] / "tests" / "trials" / "inputs", random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        faults = expressions(pd.read_csv(inputs / "clean.csv")[:240], rng, cases)
        faults += files(inputs, Path(folder), rng, cases)
    print(*faults, f"{len(faults)} faults in {cases:,} expressions and {cases:,} files", sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
