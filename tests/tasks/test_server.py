import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest

import historybias as hb
from historybias.cli import main
from historybias.tasks.records import Records
from historybias.tasks.server import MAX_REQUEST_BYTES, Links, lab_app
from historybias.tasks.study import Study
from tests.tasks.participant import server


@pytest.fixture
def study(tmp_path):
    return hb.task("orientation", 30, 12, seed=0, practice=0, out=tmp_path / "study")


@pytest.fixture
def client(study):
    return lab_app(Study.open(study), Links(study), ["localhost"]).test_client()


def link(study, name):
    start = "/experimenter" if name == "experimenter" else f"/run/{name}"
    return f"{start}/{Links(study).secret(name)}/"


def trial(number, **values):
    return {"trial_number": number, "segment": 1, "response": 10.5 * number, "error": -4} | values


def saved(study, name="1"):
    return pd.read_csv(study / f"data/participant_{name}.csv")


def post(address, path, body, headers=()):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port, timeout=60)
    try:
        connection.request(
            "POST", path, json.dumps(body), {"Content-Type": "application/json", **dict(headers)}
        )
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


def test_a_trial_is_saved_once_and_in_order(study, client):
    url = link(study, "1") + "trial"
    sent = [trial(1), trial(1), trial(2), trial(1), trial(2, response=0), trial(4), trial(0)]
    assert [client.post(url, json=row).status_code for row in sent] == [200] * 4 + [409] * 3
    assert saved(study)["response"].tolist() == [10.5, 21]
    assert client.post(link(study, "1") + "start").json.items() >= {"done": 2, "segment": 1}.items()


def test_a_link_writes_only_measurements_to_its_own_list(study, client):
    for path in (
        link(study, "1").replace("/1/", "/2/"),
        "/run/2/é/",
        link(study, "experimenter").replace("/experimenter", "/run/experimenter"),
    ):
        assert client.post(path + "trial", json=trial(1)).status_code == 404
    assert client.get(f"/experimenter/{Links(study).secret('1')}/").status_code == 404
    assert client.post(f"/experimenter/{Links(study).secret('1')}/").status_code == 404
    client.post(link(study, "1") + "trial", json=trial(1, participant="2", stimulus=999, note="x"))
    assert [path.name for path in (study / "data").iterdir()] == ["participant_1.csv"]
    row = saved(study).iloc[0]
    assert row["participant"] == 1 and row["stimulus"] < 180 and "note" not in row


@pytest.mark.parametrize(
    "body",
    [
        [1],
        {},
        trial(1, rt="=1+1"),
        trial(1, rt=[1]),
        trial(1, rt=float("nan")),
        trial(1, error=10**400),
        trial(1, segment=None),
    ],
)
def test_a_malformed_trial_is_refused(study, client, body):
    reply = client.post(link(study, "1") + "trial", data=json.dumps(body), content_type="application/json")
    assert reply.status_code in (400, 409) and not (study / "data").exists()


def test_nothing_outside_the_task_is_served(study, client):
    own = link(study, "1")
    client.post(own + "trial", json=trial(1))
    (study / "task/notes.js").write_text("mine")
    assert [client.get(own + name).status_code for name in ("", "task.js", "list_1.js")] == [200] * 3
    outside = [
        "../data/participant_1.csv",
        "..%2Fprivate%2Fkey",
        "..%5Cprivate%5Ckey",
        "data/participant_1.csv",
    ]
    for name in (*outside, "list_2.js", "notes.js", ".historybias"):
        for start in (own, link(study, "experimenter"), "/", "/static/"):
            assert client.get(start + name).status_code == 404
    assert Links(study).secret("experimenter") not in client.get("/").text + client.get(own + "task.js").text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.test", "Origin": "http://other.test"},
    ],
)
def test_other_sites_are_refused_even_with_the_secret(study, client, headers):
    assert client.post(link(study, "1") + "trial", json=trial(1), headers=headers).status_code in (
        400,
        403,
        404,
    )
    assert client.get(link(study, "1") + "list_1.js", headers=headers).status_code in (400, 403, 404)
    assert client.post(link(study, "experimenter"), headers=headers).status_code in (400, 403, 404)
    assert not list(study.rglob("*.csv"))


def test_a_link_can_be_followed_from_an_email_but_not_framed(study, client):
    reply = client.get(
        link(study, "1"), headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    )
    assert reply.status_code == 200 and "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
    assert reply.headers["Referrer-Policy"] == "same-origin"


def test_lists_are_handed_out_once_and_ids_stay_apart_as_text(study, client):
    page, identity = link(study, "experimenter"), "ann<b>,@lab"
    client.post(link(study, "1") + "trial", json=trial(1, focus_lost=1))
    given = [client.post(page, data={"recruitment_id": text}).location for text in (identity, "", identity)]
    assert [address[-7:] for address in given] == ["given=2", "given=3", "given=2"]
    assert client.post(page, data={"recruitment_id": "=1+1"}).status_code == 409
    client.post(link(study, "2") + f"trial?PROLIFIC_PID={identity}", json=trial(1, id=identity))
    assert [path.name for path in study.rglob("*.*") if b"ann<b>" in path.read_bytes()] == ["recruitment.csv"]
    text = client.get(given[0]).text
    assert "ann&lt;b&gt;" in text and "<b>" not in text and link(study, "2") in text
    cells = re.findall(r"<td>(?:<progress.*?/progress> )?([^<]*)</td>", text)
    assert cells[:6] == ["", "1 of 12", "4.0°", "0", "0", "1"]


def test_a_page_of_a_replaced_experiment_cannot_write(study):
    stale = link(study, "1")
    hb.task("orientation", 30, 12, seed=1, practice=0, out=study, replace=True)
    client = lab_app(Study.open(study), Links(study), None).test_client()
    assert client.post(stale + "trial", json=trial(1)).status_code == 404
    assert client.post(link(study, "1") + "trial", json=trial(1)).status_code == 200


def test_an_edited_file_is_never_written_over(study, client):
    url, path = link(study, "1") + "trial", study / "data/participant_1.csv"
    for number in (1, 2):
        client.post(url, json=trial(number))
    header, _, second = path.read_text().splitlines()
    for text in (f"{header}\n{second}\n", path.read_text().replace(",", ";")):
        path.write_text(text)
        assert "has been edited" in client.post(url, json=trial(2)).text
        assert "has been edited" in client.get(link(study, "experimenter")).text
        assert path.read_text() == text


def test_a_trial_that_cannot_be_written_is_asked_for_again(study, client):
    (study / "data").write_text("in the way")
    assert client.post(link(study, "1") + "trial", json=trial(1)).status_code == 503
    (study / "data").unlink()
    assert client.post(link(study, "1") + "trial", json=trial(1)).status_code == 200


def test_a_study_in_progress_is_analysed_with_no_options_and_its_faults_are_counted(tmp_path):
    study = hb.task("sheehan2023", 3, 90, seed=0, practice=2, out=tmp_path / "study")
    records, rng = Records(Study.open(study)), np.random.default_rng(0)
    records.deal("someone")
    for name, done in (("1", 92), ("2", 80), ("3", 1)):
        for row in pd.DataFrame(**records.study.trials(name))[:done].itertuples():
            number, response = row.trial_number, (row.stimulus + rng.normal(0, 6)) % 180
            faults = {"timing_failed": int(number % 10 == 0), "focus_lost": int(number == 5)}
            records.add(name, trial(number, response=response, **faults))
    trials = hb.read_trials(study, where="not timing_failed and not focus_lost")
    assert trials.usable().sum() == 90 + 78 - 16 - 2
    assert (trials.neighbours(1) < 0).sum() == 8  # the practice and three blocks of each
    assert main(["analyze", str(study), "--out", str(tmp_path / "out")]) == 0
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert re.search(r"timing.failed[^.<]*16|16[^.<]*timing.failed", report) and "someone" not in report


def test_thirty_at_once_lose_nothing_to_a_killed_server(study):
    names = [str(number) for number in range(1, 31)]

    def take_part(name, kill_at=None):
        acknowledged = 0
        try:
            acknowledged = json.loads(post(address, link(study, name) + "start", {})[1])["done"]
            for number in range(acknowledged + 1, 13):
                if number == kill_at:
                    process.kill()
                for _ in range(2):
                    assert post(address, link(study, name) + "trial", trial(number))[0] == 200
                    acknowledged = number
        except (ConnectionError, http.client.HTTPException):
            assert kill_at
        return acknowledged

    with ThreadPoolExecutor(30) as pool:
        with server(study) as (process, address):
            counts = list(pool.map(take_part, names, [6] * 30))
        assert max(counts) == 5
        assert all(
            len(saved(study, name)) >= count for name, count in zip(names, counts, strict=True) if count
        )
        with server(study) as (process, address):
            assert list(pool.map(take_part, names)) == [12] * 30
            sockets = psutil.Process(process.pid).net_connections()
            assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
            large = {"Content-Length": MAX_REQUEST_BYTES + 1}
            assert post(address, link(study, "1") + "trial", {}, large)[0] == 413
            with pytest.raises(hb.InputError, match="being served"):
                hb.serve(study, port=0)
    for name in names:
        assert saved(study, name)["response"].tolist() == [10.5 * number for number in range(1, 13)]
    assert not [path for path in study.rglob("*") if path.is_file() and b"127.0.0.1" in path.read_bytes()]
