"""Whole experiments in headless Chromium: are planted biases recovered, and do displays keep time?

Usage: python -m validation.tasks history|choice|timing
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import historybias as hb
from historybias.tasks import PRESETS, Column
from tests.tasks.participant import (
    SIZES,
    Participant,
    attracted,
    hurried,
    launch,
    own_link,
    pushed,
    server,
    window,
)


def take_part(browser, study, people, watched=("stimulus",), **screen):
    with server(study) as (_, address):
        for number, answers in enumerate(people, 1):
            with window(browser, **screen) as context:
                person = Participant(context.new_page(), answers, watched)
                person.page.goto(own_link(address, study, str(number)))
                person.run()


def history(browser, folder):
    for amplitude in (3, -3):
        rng = np.random.default_rng(abs(amplitude) + amplitude)
        study = hb.task(hurried(PRESETS["orientation"]), 6, 100, 0, out=folder / str(amplitude), **SIZES)
        take_part(browser, study, [attracted(amplitude, 4, rng) for _ in range(6)])
        result = hb.analyze(hb.read_trials(study), seed=0)
        print(f"Planted: {amplitude}", result.effects.to_string(), result.verdict, sep="\n")


def choice(browser, folder):
    for push in (4, 0):
        rng = np.random.default_rng(push)
        study = hb.task(hurried(PRESETS["luu-stocker-1"]), 3, 180, 0, out=folder / str(push), **SIZES)
        take_part(browser, study, [pushed(push, 4, rng) for _ in range(3)])
        result = hb.fit_choice(hb.read_trials(study), seed=0)
        print(f"Planted: {push}", result.summary.to_string(), result.verdict, sep="\n")


def timing(browser, folder):
    """Each preset at its own pace, on a screen of 1920 by 1080. No dial with a time-out is answered."""
    for name, task in PRESETS.items():
        study = hb.task(task, 1, 2, 0, practice=1, out=folder / name, screen_width=52, distance=57)
        answers = {"decision": lambda person: person.page.keyboard.press("ArrowLeft")}
        if name != "sheehan2023":
            answers["report"] = lambda person: person.point(0)
        take_part(browser, study, [answers], watched=(), width=1920, height=1080)
        rows = pd.read_csv(study / "data/participant_1.csv")
        misses = pd.concat(
            rows[f"{phase.name}_ms"] - (rows[phase.ms.name] if isinstance(phase.ms, Column) else phase.ms)
            for phase in task.phases
            if phase.name not in answers
        ).dropna()
        worst = misses.abs().max() / rows["frame_ms"].median()
        print(f"{name}: {len(misses)} displays, at worst {worst:.2f} frames off")


if __name__ == "__main__":
    with (
        sync_playwright() as playwright,
        launch(playwright.chromium) as chromium,
        tempfile.TemporaryDirectory() as scratch,
    ):
        {"history": history, "choice": choice, "timing": timing}[sys.argv[1]](chromium, Path(scratch))
