"""What `analyze` would conclude at lag 1 from a simulated experiment, without the rest of its result."""

from typing import NamedTuple

import numpy as np

from historybias.common.memory import Memory
from historybias.common.stats import ALPHA
from historybias.common.tidy import Row, records
from historybias.history.options import Options
from historybias.history.published.analysis import published_tables
from historybias.history.result import DIFFERENCE
from historybias.history.robust import decisions
from historybias.history.robust.estimation import Findings, estimate_lag_one
from historybias.history.robust.questions.conditions import contrast_table, splits_by_lag
from historybias.history.robust.questions.planned import planned_table
from historybias.history.robust.questions.tables import source_difference
from historybias.history.verdict import found_in
from historybias.trials.table import Trials

# Rounding then moves a test statistic by about a thousandth, which changes no rate.
PRECISION = np.float32


class Tests(NamedTuple):
    """What the verdict names, and the rows of a result's tables of tests. Each has at least its p-value."""

    named: set[str]
    effects: list[Row]
    difference: Row
    contrasts: list[Row]
    planned: list[Row]


def named(trials: Trials, options: Options, memory: Memory) -> set[str]:
    """What the verdict names. `memory` keeps what the last experiment has in common with this one."""
    if options.method != "robust":
        return tests(trials, options, ALPHA, memory).named
    return _verdict(estimate_lag_one(trials, options.model, PRECISION, memory), ALPHA)[0]


def tests(trials: Trials, options: Options, alpha: float, memory: Memory) -> Tests:
    """The verdict at the level `alpha`, and every other test."""
    options.check(trials)
    if options.method != "robust":
        tables = published_tables(trials, 1, np.random.default_rng(0), **options.published, lean=True)
        rows = records(tables["effects"])
        difference = next(row for row in records(tables["tests"]) if row["test"] == DIFFERENCE)
        return Tests(found_in(rows, alpha), rows, difference, [], [])
    findings = estimate_lag_one(trials, options.model, PRECISION, memory)
    effects = findings.at_lag_one | findings.ask([(name, 0) for name in findings.study.inducers])
    (splits,) = splits_by_lag(findings, 1, 0, options.by, options.assigned)
    return Tests(
        *_verdict(findings, alpha),
        {"p_value": source_difference(effects, 1, intervals=False).p_value[0]},
        records(contrast_table([splits])) if splits else [],
        records(planned_table(findings, effects, splits, options.compare)) if options.compare else [],
    )


def _verdict(findings: Findings, alpha: float) -> tuple[set[str], list[Row]]:
    rows = {
        source: {"source": source, "lag": 1, "p_value": effect.test(intervals=False).p_value[0]}
        for source, effect in findings.effects.items()
    }
    # All that the free curve can do is add the overall effect.
    if "overall" not in found_in(list(rows.values()), alpha):
        curve = findings.free_curve("overall")
        rows["overall"] |= {"p_free": curve.p_value, "misfit": decisions.misfits(curve)}
    return found_in(list(rows.values()), alpha), list(rows.values())
