from dataclasses import replace
from pathlib import Path

import historybias as hb
from historybias.report.mechanisms.methods import methods


def test_the_methods_say_when_trials_were_selected_on_the_outcome():
    fit = hb.load(Path(__file__).parent.parent / "saved" / "format2" / "mechanisms.json")
    assert "selects on the outcome" not in methods(fit)
    criteria = [{"text": "abs(error) < 15", "removed": 40, "on_outcome": True}]
    selected = replace(fit, settings=fit.settings | {"data": {"criteria": criteria}})
    assert "Selecting by abs(error) < 15 selects on the outcome" in methods(selected)
