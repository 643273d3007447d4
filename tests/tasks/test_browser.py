"""Whole sessions in a real browser, by a participant who knows only the pixels."""

import json
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest

import historybias as hb
from historybias.tasks import PRESETS
from tests.tasks.participant import (
    HONEST,
    SIZES,
    Participant,
    attracted,
    axis,
    hurried,
    launch,
    own_link,
    places,
    pull,
    pushed,
    reports,
    server,
    tilt,
    window,
    wrap,
)

PLAIN = hurried(PRESETS["orientation"])


def without_server(page, study, answers, watched=("stimulus",), numbers=()):
    """Open the folder's page as a file, take part, and keep the download as the study's data."""
    person = Participant(page, {"numbers": [1, *numbers]} | answers, watched)
    with page.expect_download(timeout=0) as download:
        page.goto((study / "task/index.html").as_uri())
        person.run()
    download.value.save_as(path := study / "data" / download.value.suggested_filename)
    return person, pd.read_json(path, lines=True)


def test_a_planted_attraction_is_recovered(page, tmp_path):
    study = hb.task(PLAIN, 1, 70, seed=0, blocks=1, out=tmp_path, **SIZES)
    person = Participant(page, attracted(5, 0.7, np.random.default_rng(0)))
    with server(study) as (_, address):
        page.goto(own_link(address, study))
        person.run()
    trials = hb.read_trials(study)
    assert trials.usable().sum() == 70 and trials.space.period == 180
    overall = hb.analyze(trials).effects.set_index("source").loc["overall"]
    assert 0 < overall["ci_low"] < 5 < overall["ci_high"]
    # So few trials give a wide interval. Given the curve's shape, its height is known closely.
    stimulus, response = trials.values("stimulus"), trials.values("response")
    curve = pull(wrap(stimulus[:-1] - stimulus[1:]))
    assert curve @ wrap(response - stimulus)[1:] / (curve @ curve) == pytest.approx(5, abs=0.5)


def test_a_planted_push_from_the_choice_is_recovered(page, tmp_path):
    study = hb.task(hurried(PRESETS["luu-stocker-1"]), 1, 70, seed=0, out=tmp_path, **SIZES)
    _, rows = without_server(page, study, pushed(8, 3, np.random.default_rng(0)))
    clear = rows["stimulus"].abs() > 10
    assert (rows["choice"] == np.sign(rows["stimulus"]))[clear].mean() > 0.95
    (summary,) = hb.fit_choice(hb.read_trials(study), starts=2).summary.itertuples()
    assert summary.push == pytest.approx(8, abs=2.5) and summary.push_ci_low > 0
    np.testing.assert_allclose(rows["response"] - rows["stimulus"], rows["error"], atol=0.01)


@pytest.mark.parametrize("density", [1, 1.5])
def test_sheehans_gratings_have_the_papers_geometry(browser, tmp_path, density):
    task = hurried(PRESETS["sheehan2023"]).with_durations(report=100)
    study = hb.task(task, 1, 1, seed=0, practice=0, out=tmp_path)
    with window(browser, 400, device_scale_factor=density) as context:
        watched = ["first", "second", "first_mask"]
        person, rows = without_server(context.new_page(), study, {}, watched, numbers=[20, 57, 26, 57])
    assert "does not fit this window from farther than 49 cm" in " ".join(person.words)
    row, scale = rows.iloc[0], 400 * density / 26 * 57 * np.tan(np.radians(1))
    assert row["pixels_per_degree"] == pytest.approx(scale, abs=0.01)
    assert row[["touched", "timed_out"]].tolist() == [0, 1] and np.isnan(row["response"])
    first, second, mask = (person.seen[name] / 128 - 1 for name in watched)
    assert wrap(tilt(first) - row["orientation_1"]) == pytest.approx(0, abs=2)
    assert wrap(tilt(second) - row["orientation_2"]) == pytest.approx(0, abs=2)
    radius = np.abs(places(first)) / scale
    contrast = [np.sqrt(2 * np.mean(first[abs(radius - at) < 0.1] ** 2)) for at in (6, 11.5, 13)]
    assert contrast == pytest.approx([0.8, 0.4, 0], abs=0.03)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(len(first), 1 / scale)] * 2))
    for image, low, high in ((first, 1.9, 2.1), (mask, 0.2, 1.05)):
        power = np.abs(np.fft.fft2(image)) ** 2
        assert power[(frequency > low) & (frequency < high)].sum() > 0.9 * power.sum()


def test_the_given_answer_is_shown_on_the_side_of_the_stimulus(page, tmp_path):
    study = hb.task(hurried(PRESETS["luu-stocker-3"]), 1, 5, seed=0, practice=0, out=tmp_path, **SIZES)
    cues = []

    def decide(person):
        cue = person.seen["answer"] - person.seen["boundary"]
        cues.append(wrap(axis(np.abs(cue)) - axis(person.seen["boundary"] < 40)))
        person.page.keyboard.press("ArrowRight" if cue.sum() > 0 else "ArrowLeft")

    answers = {"decision": decide, "report": lambda person: person.point(0)}
    _, rows = without_server(page, study, answers, ["answer", "boundary"])
    np.testing.assert_allclose(cues, 10.5 * rows["given_answer"], atol=1.5)
    assert rows["colour"].tolist() == rows["cue_colour"].map({"red": -1, "green": 1}).tolist()
    assert json.loads(rows["historybias"][0]).items() >= {"choice": "given_answer", "given": True}.items()


def test_a_choice_that_is_too_late_skips_the_estimate(page, tmp_path):
    task = hurried(PRESETS["luu-stocker-2"]).with_durations(decision=50)
    _, rows = without_server(page, hb.task(task, 1, 1, out=tmp_path, **SIZES), {})
    assert rows[["choice", "response", "report_ms", "feedback_ms"]].isna().all(axis=None)


def test_the_dial_starts_as_scheduled_and_obeys_mouse_keys_and_gamepad(page, tmp_path):
    study = hb.task(hurried(PRESETS["location"]), 1, 4, seed=0, practice=0, out=tmp_path, **SIZES)
    page.add_init_script(
        "window.pad = {axes: [0, 0], buttons: [{}]}; navigator.getGamepads = () => [null, pad]"
    )
    starts = []

    def direction(mask):
        return np.degrees(np.angle(places(mask)[mask].sum())) % 360

    def by_mouse(person):
        person.point(direction(person.seen["stimulus"] > 200))

    def by_keys(person):
        for key in ["f", "f", "a", "d", "ArrowRight", "Space"]:
            page.keyboard.press(key)

    def by_gamepad(person):
        page.evaluate("pad.axes = [-1, 0]; pad.buttons[0].pressed = true")

    def not_at_all(person):
        page.keyboard.press("Enter")

    ways = iter([by_mouse, by_keys, not_at_all, by_gamepad])

    def report(person):
        starts.append(direction(person.seen["report"] < 30))
        next(ways)(person)

    _, rows = without_server(page, study, {"report": report}, ["stimulus", "report"])
    np.testing.assert_allclose(wrap(starts - rows["dial_start"], 360), 0, atol=0.5)
    expected = [rows["stimulus"][0], (rows["dial_start"][1] + 13) % 360, np.nan, 270]
    np.testing.assert_allclose(rows["response"], expected, atol=0.5)
    assert rows["touched"].tolist() == [1, 1, 0, 1]


def test_instructions_stay_text_and_faults_are_counted(page, tmp_path):
    words = '</script><img src=x onerror="throw 1"> ${1} `'
    study = hb.task(replace(PLAIN, instructions=f"{words}\n---\nPage two"), 1, 2, out=tmp_path, **SIZES)
    # A stall of the last trial's stimulus, and a loss of focus in the trial before it.
    page.add_init_script("""let shown = 0;
        new MutationObserver(([{ target, oldValue }]) => {
          if (target.dataset.phase !== "stimulus" || oldValue === "stimulus") return;
          if (++shown === 3) dispatchEvent(new Event("blur"));
          if (shown === 4) for (const end = performance.now() + 700; performance.now() < end; );
        }).observe(document, { subtree: true, attributeFilter: ["data-phase"], attributeOldValue: true })""")
    person, rows = without_server(page, study, HONEST)
    assert person.words[1:3] == [words, "Page two"]
    assert rows["focus_lost"].tolist() == [0, 0, 1, 0] and rows["timing_failed"][3] == 1
    assert rows.loc[3, ["stimulus_ms", "mask_ms"]].sum() > 650
    assert rows["feedback_ms"].notna().tolist() == [True, True, False, False]


def test_no_finished_trial_is_lost_and_history_breaks_at_each_interruption(browser, tmp_path):
    study = hb.task(PLAIN, 1, 12, seed=0, practice=0, out=tmp_path, **SIZES)

    with window(browser) as context:
        with server(study) as (_, address):
            link = own_link(address, study)
            doomed = launch(browser.browser_type)
            processes = doomed.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
            person = Participant(window(doomed).new_page(), HONEST)
            person.page.goto(link)
            person.run(until=reports(3))
            psutil.Process(next(item["id"] for item in processes if item["type"] == "browser")).kill()
            person = Participant(context.new_page(), HONEST)
            person.page.goto(link)
            person.run(until=reports(2))
        HONEST["report"](person)
        person.run(until=lambda event: "not been saved" in event.get("words", ""))
        person.page.goto("about:blank")
        with server(study, urlsplit(address).port):
            person.page.goto(link)
            person.run(until=reports(2))
        HONEST["report"](person)
        person.run(until=lambda event: "not been saved" in event.get("words", ""))
        with server(study, urlsplit(address).port):
            person.run()
    rows = pd.read_csv(study / "data/participant_1.csv")
    assert rows["trial_number"].tolist() == list(range(1, 13)) and rows["error"].abs().max() < 1.5
    earlier = hb.read_trials(study).neighbours(1)
    assert set(np.flatnonzero(earlier < 0)) >= {0, 3, 6, 9} and (earlier >= 0).sum() >= 6


def test_without_a_server_a_reload_goes_on_from_the_next_trial(page, tmp_path):
    study = hb.task(PLAIN, 1, 4, practice=0, out=tmp_path, **SIZES)
    first = Participant(page, {"numbers": [1]} | HONEST)
    page.goto((study / "task/index.html").as_uri())
    first.run(until=reports(2))
    page.close()
    _, rows = without_server(page.context.new_page(), study, HONEST)
    assert rows["trial_number"].tolist() == [1, 2, 3, 4] and rows["segment"][2] > rows["segment"][1]
