import base64
import dataclasses
import html
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import historybias as hb
from historybias import report
from historybias.report.history import methods

AWKWARD = ["<script>alert(1)</script>", r"$\nonsense$", "_hidden", "=1+1", "被验者", "bell\a"]


def study(participants=6, trials=150, **options):
    return hb.simulate(hb.CurveObserver(response_amplitude=3), participants, trials, seed=1, **options)


def page_of(result):
    page, figures = report.render(result)
    return page.decode(), figures


def headings(page):
    return [html.unescape(title) for title in re.findall("<h2>(.*?)</h2>", page)]


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def result():
    return hb.analyze(study(), lags=2, seed=0, sensitivity=True)


@pytest.fixture(scope="module")
def rendered(result):
    return page_of(result)


def test_the_verdict_comes_first_and_every_section_follows(result, rendered):
    page, _ = rendered
    assert html.unescape(page).index(result.verdict) < page.index("<h2>")
    assert headings(page)[:4] == ["Effects", "Bias curves", "Earlier trials", "Methods"]
    assert re.findall("<summary><h2>(.*?)</h2>", page) == [
        "Free curves",
        "Model-free bias",
        "Scatter of errors",
        "Stimulus-specific bias",
        "Controls",
        "Sensitivity to choices",
        "What the method decided from the data",
        "Participants",
        "Rows left out",
        "Settings and versions",
    ]
    for control in ("Next trial:", "Shuffled order:", "Distant trials:"):
        assert control in page


def test_the_page_shows_the_results_numbers(result, rendered):
    row = result.effects.query("source == 'response' and lag == 1").iloc[0]
    cells = re.search("<td>response</td>(.*)", rendered[0]).group(1)
    shown = [float(number) for number in re.findall(r"-?\d+\.\d+", cells)]
    assert shown[:3] == pytest.approx([row.amplitude, row.ci_low, row.ci_high], abs=0.051)


def test_the_page_needs_nothing_else_and_holds_each_figure(rendered):
    page, figures = rendered
    assert "<script" not in page
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    assert sorted(map(base64.b64decode, re.findall('base64,(.*?)"', page))) == sorted(figures.values())


def test_every_figure_has_its_unit_as_text(rendered):
    assert all(any("(deg)" in text for text in texts(svg)) for svg in rendered[1].values())


def test_the_users_matplotlib_settings_neither_matter_nor_change(result, rendered):
    with matplotlib.rc_context({"font.size": 30, "figure.facecolor": "black", "text.usetex": True}):
        before = dict(dict.items(matplotlib.rcParams))
        assert page_of(result) == rendered
        assert dict(dict.items(matplotlib.rcParams)) == before


def test_plot_draws_the_curves_on_the_users_axes(result):
    left, right = Figure().subplots(1, 2)
    assert result.plot(right) is right
    assert not left.lines
    drawn = {line.get_label(): line.get_ydata() for line in right.lines}
    for against, curve in result.curves.query("order == 'previous'").groupby("against"):
        np.testing.assert_array_equal(drawn[against], curve["mean"])


def test_plot_fills_a_figure_with_the_effects_too(result):
    figure = Figure()
    assert result.plot(figure) is figure
    drawn = {line.get_label(): line.get_xdata() for line in figure.axes[1].lines}
    for row in result.effects.query("lag == 1").itertuples():
        assert drawn[row.source] == [row.amplitude]


def test_plot_makes_a_figure_that_pyplot_can_show(result):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = result.plot()
    assert pyplot.gcf() is figure
    pyplot.close(figure)


def test_plot_refuses_anything_else(result):
    with pytest.raises(hb.InputError, match="Axes or Figure, not a str"):
        result.plot("figure.png")


@pytest.mark.filterwarnings("error")
def test_names_from_the_data_stay_text(tmp_path):
    rng = np.random.default_rng(0)
    table = study(trials=360).table
    table["participant"] = table["participant"].cat.rename_categories(AWKWARD)
    table["<i>cue</i>"] = rng.choice(AWKWARD, len(table))
    table["_probe"], table["$delay$"] = rng.uniform(0, 180, (2, len(table)))
    columns = {"condition": "<i>cue</i>", "inducer": "_probe", "moderator": "$delay$"}
    columns |= {name: name for name in ("stimulus", "response", "participant")}
    result = hb.analyze(hb.read_trials(table, period=180, unit="$<b>$", **columns), seed=0)
    folder = result.save(tmp_path)

    page = (folder / "report.html").read_text(encoding="utf-8")
    assert {"Conditions", "Moderators"} <= set(headings(page))
    assert html.escape(AWKWARD[0]) in page
    for shown in (page, result._repr_html_()):
        assert not re.search("<script|<i>|<b>", shown)
    drawn = {text.lstrip("\N{ZERO WIDTH SPACE}") for text in texts((folder / "condition-1.svg").read_bytes())}
    assert {*AWKWARD[1:5], "_probe", "Amplitude ($<b>$)"} <= drawn
    assert "'=1+1" in set(pd.read_csv(folder / "participants.csv")["participant"])
    assert "=1+1" in set(hb.load(folder).participants["participant"])


def test_a_result_with_no_estimate_still_has_a_report(result):
    blank = {
        name: table.assign(
            **dict.fromkeys(
                table.select_dtypes(float).columns.drop(["distance", "stimulus"], errors="ignore"), np.nan
            )
        )
        for name, table in result.tables().items()
    }
    page, _ = page_of(dataclasses.replace(result, **blank))
    assert '<td>response</td><td class="number">n/a</td>' in page


def test_the_design_check_has_a_section(result):
    shares = {"found_stimulus": 0.045, "found_response": 0.875, "right": 0.835, "experiments": 200}
    check = pd.DataFrame([{"truth": "response", "amplitude": 2.5, **shares}])
    page, _ = page_of(dataclasses.replace(result, design_check=check))
    section = page[page.index("<h2>Design check") :].split("</section>")[0]
    assert re.findall("<td.*?>(.*?)</td>", section) == ["response", "2.50", "83.5", "4.50", "87.5", "200"]


def test_a_long_table_is_folded_and_cut_short():
    page, _ = page_of(hb.analyze(study(participants=310, trials=60), seed=0))
    assert "<summary>Each participant&#39;s amplitudes" in page
    assert "The first 300 of 310 rows" in page


def test_a_linear_feature_shows_slopes_in_its_own_units():
    trials = hb.simulate(
        hb.CurveObserver(), 1, 200, 1, period="linear", stimulus_range=(1, 4), log=True, unit="s"
    )
    page, figures = page_of(hb.analyze(trials, seed=0))
    assert "Slope at zero" in page
    assert {"Stimulus (s)", "Mean error (log units)"} <= set(texts(figures["stimulus-bias.svg"]))
    for words in (
        "from 1 participant with",
        "logarithm",
        "polynomial",
        "Gaussian",
        "these participants only",
    ):
        assert words in page


def test_the_published_method_has_its_fits_and_bootstrap():
    page, figures = page_of(hb.analyze(study(), method="sheehan2023", seed=0, bootstrap=20))
    assert "The published method's fits" in headings(page)
    assert {"bootstrap-independent.svg", "bootstrap-joint.svg"} <= figures.keys()
    assert "20 surrogate participants" in page
    assert "Distant trials" not in page


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            {},
            ["894 trials from 6 participants", "participants as clusters", "von Mises", "Hotelling"],
            ["further lag", "Šidák"],
        ),
        ({"lags": 3}, ["each of the 3 previous trials", "further lag", "pooled in bins"], []),
        ({"width": 3}, ["fixed, with a concentration of 3"], ["Hotelling"]),
        ({"shape": "sine", "compare": "response"}, ["a sine", "planned comparisons (response)"], ["width"]),
        ({"bias_range": (5, 25), "window": 20}, ["from 5 to 25 deg", "window of 20 deg"], []),
        (
            {"method": "sheehan2023"},
            ["6 harmonics", "No further trial was trimmed"],
            ["Hotelling", "baseline", "surrogate"],
        ),
        (
            {"method": "sheehan2023", "trim": "iqr", "shape": "dog"},
            ["interquartile", "Gaussian"],
            ["No further"],
        ),
        ({"method": "sheehan2023", "correct": "none"}, ["not corrected"], ["harmonics"]),
    ],
)
def test_the_methods_paragraph_follows_the_settings(options, said, unsaid):
    paragraph, references = methods.paragraph(hb.analyze(study(), seed=0, **options))
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph + " ".join(references)] == []
    assert set(re.findall(r"(\d{4})\)", paragraph)) == set(re.findall(r"\((\d{4})\)\.", " ".join(references)))


def test_the_methods_paragraph_of_a_linear_feature_mentions_the_straight_line():
    trials = hb.simulate(hb.CurveObserver(), 6, 100, seed=0, period="linear", stimulus_range=(1, 9))
    assert "straight line" in methods.paragraph(hb.analyze(trials, seed=0))[0]


def test_the_methods_paragraph_counts_each_criterion_and_says_which_selects_on_the_outcome():
    table = study().table.assign(rt=np.tile([1, 2, 9], 300))
    error = (table.response - table.stimulus + 90) % 180 - 90
    columns = {name: name for name in ("stimulus", "response", "participant")}
    trials = hb.read_trials(table, period=180, where="rt < 5 and abs(error) < 15", **columns)
    paragraph, _ = methods.paragraph(hb.analyze(trials, seed=0))
    large = ((table.rt < 5) & (error.abs() >= 15)).sum()
    assert f"rt < 5 (300 trials removed), and then abs(error) < 15 ({large} trials removed)" in paragraph
    assert "Selecting by abs(error) < 15 selects on the outcome" in paragraph
    assert "trimmed" not in paragraph


def test_the_methods_paragraph_states_what_was_decided_from_the_data():
    result = hb.analyze(study(participants=3), seed=0)
    paragraph, _ = methods.paragraph(result)
    assert result.decisions.set_index("decision").applies["few participants"]
    for row in result.decisions.itertuples():
        assert (row.consequence in paragraph) == row.applies
