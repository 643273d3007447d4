"""The plugin in the real jsPsych, and the archive against a stand-in for JATOS's documented interface."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import historybias as hb
from historybias.tasks import PRESETS
from tests.tasks.participant import HONEST, SIZES, Participant, hurried, reports

PLAIN = hurried(PRESETS["orientation"])
JSPSYCH = Path(os.environ.get("HISTORYBIAS_JSPSYCH", "node_modules/jspsych")).absolute()

# Another run takes the first list just before this one, and every second append is stored twice.
JATOS = """
const kept = (name) => JSON.parse(localStorage[name] ?? "{}");
let dealt, appends = 0;
window.jatos = {
  studyResultId: 7,
  studySessionData: kept("session"),
  urlQueryParameters: { PROLIFIC_PID: "someone" },
  onLoad: (start) => setTimeout(start),
  batchSession: {
    get: () => dealt,
    set: async (name, value) => (dealt ? (dealt = value) : Promise.reject((dealt = 1))),
  },
  async setStudySessionData(data) { localStorage.session = JSON.stringify((this.studySessionData = data)); },
  async appendResultData(text) { await appended(text.repeat(1 + (appends++ % 2))); },
  endStudyAndRedirect(address) { window.sentTo = address; },
};"""


def test_a_jatos_run_resumes_and_its_export_is_read_with_no_options(page, tmp_path):
    study = hb.task(PLAIN, 2, 8, seed=0, out=tmp_path / "study", **SIZES)
    archive = hb.export_jatos(study, tmp_path / "study.jzip", redirect="https://example.org/done")
    zipfile.ZipFile(archive).extractall(tmp_path / "assets")
    (index,) = (tmp_path / "assets").glob("*/index.html")
    index.with_name("jatos.js").write_text(JATOS)
    results = [[]]
    page.expose_function("appended", lambda text: results[-1].append(text))
    person = Participant(page, HONEST | {"numbers": [*SIZES.values()] * 2})
    page.goto(index.as_uri())
    person.run(until=reports(5))
    results.append([])
    page.reload()
    person.run()
    assert page.wait_for_function("window.sentTo").json_value() == "https://example.org/done"
    assert "someone" not in str(results) and json.loads(results[1][0])["list"] == "2"
    with zipfile.ZipFile(export := tmp_path / "jatos_results.zip", "w") as files:
        files.writestr("metadata.json", json.dumps({"apiVersion": "1.0.1", "data": [{"studyResults": []}]}))
        for number, lines in enumerate(results, 9):
            files.writestr(f"study_result_7/comp-result_{number}/data.txt", "".join(lines))
    trials = hb.read_trials(export)
    table = trials.table[trials.usable()]
    assert trials.labels("participant") == ["run7"] and table["trial"].tolist() == list(range(1, 9))
    np.testing.assert_allclose(table["stimulus"], hb.schedule(2, 8, 0)["stimulus"][8:], atol=1e-5)
    assert trials.neighbours(1)[table.index[3]] == -1


def test_the_manuals_page_runs_in_the_real_jspsych(page, tmp_path):
    if not JSPSYCH.is_dir():
        pytest.skip("jsPsych is not installed: run `npm install --no-save jspsych@8`")
    hb.task(PLAIN, 1, 6, seed=0, out=tmp_path / "study", **SIZES)
    manual = (Path(__file__).parents[2] / "docs/running.md").read_text("utf-8")
    html = manual.split("```html\n")[1].split("```")[0]
    html = html.replace("jspsych.js", (JSPSYCH / "dist/index.browser.js").as_uri())
    (tmp_path / "experiment.html").write_text(html)
    complaints = []
    page.on("console", lambda message: "historybias" in message.text and complaints.append(message.text))
    person = Participant(page, HONEST)
    page.goto((tmp_path / "experiment.html").as_uri())
    person.run(until=reports(7))
    with page.expect_download() as download:
        HONEST["report"](person)
    download.value.save_as(tmp_path / "data.csv")
    trials = hb.read_trials(tmp_path / "data.csv")
    errors = trials.space.difference(trials.values("response"), trials.values("stimulus"))
    assert trials.usable().sum() == 6 and np.abs(errors).max() < 1.5 and not complaints
    assert (trials.neighbours(1) >= 0).sum() >= 4
