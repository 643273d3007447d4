from xml.etree import ElementTree

import numpy as np
from matplotlib.figure import Figure

import historybias as hb
from tests.choice.studies import read, simulated

NAME = "<b>$\\x$"


def test_the_report_has_every_part_marks_bounds_and_keeps_names_as_text(tmp_path):
    table = simulated(participants=2, trials=450).replace(
        {"participant": {"1": NAME}, "condition": {"6": NAME}}
    )
    fit = hb.fit_choice(read(table), ["self-consistent", "readout"], parameters={"prior_width": (10, 20)})
    html = (fit.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    for part in (
        "Distributions of estimates",
        "Comparison",
        "Fitted priors",
        "(20.0?)",
        "not their exact model",
    ):
        assert part in html
    assert NAME not in html
    assert "&lt;b&gt;" in html
    assert NAME in ElementTree.parse(tmp_path / "bias-1-1.svg").getroot().itertext()


def test_plot_draws_the_best_observers_bias_curves_on_the_given_axes():
    fit = hb.fit_choice(read(simulated(trials=450), condition=None))
    axes = Figure().subplots()
    assert fit.plot(axes) is axes
    np.testing.assert_allclose(axes.lines[-1].get_ydata(), fit.bias_curves.query("source != 'data'")["bias"])
    assert len(fit.plot(Figure()).axes) == 2
