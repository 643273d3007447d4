import inspect
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import cyclopts
import pytest

import historybias as hb
from historybias.cli.options import OptionsOf, takes


def function(
    rule: Callable[[], None] | None = None,
    *,
    column: str = "x",
    lags: int = 1,
    period: float | str = 180,
    shape: Literal["dog", "dovm"] = "dovm",
    log: bool = False,
    centre: bool = True,
    levels: int | Sequence[float] | None = None,
    block: str | Sequence[str] = (),
    missing: Sequence[float | str] = (),
    fixed: Mapping[str, float] | None = None,
):
    """Do nothing.

    Parameters
    ----------
    lags
        How many trials
        `back` to look.
    """


def run(line):
    received = []

    @takes(given=OptionsOf(function, "Some options"))
    def command(*files: str, given):
        received.append((files, given))

    cyclopts.App(default_command=command, result_action="return_value", exit_on_error=False)(
        shlex.split(line)
    )
    return received


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("", {}),
        ("--column -resp --lags 3", {"column": "-resp", "lags": 3}),
        ("--column 007", {"column": "007"}),
        ("--period 360", {"period": 360.0}),
        ("--period 2pi --shape dog", {"period": "2pi", "shape": "dog"}),
        ("--log --no-centre", {"log": True, "centre": False}),
        ("--levels 12", {"levels": 12}),
        ("--levels 0.5 --levels -2.25", {"levels": [0.5, -2.25]}),
        ("--block [a]", {"block": "[a]"}),
        ("--block a --block b", {"block": ["a", "b"]}),
        ("--missing -999", {"missing": [-999.0]}),
        ("--missing late", {"missing": ["late"]}),
        ("--fixed sd=2 --fixed width=10:80", {"fixed": {"sd": 2, "width": (10.0, 80.0)}}),
    ],
)
def test_the_function_receives_only_what_was_given(line, given):
    assert repr(run(f"{line} data.csv")) == repr([(("data.csv",), given)])


@pytest.mark.parametrize("line", ["--lags 2.5", "--shape square", "--rule f"])
def test_a_word_of_the_wrong_type_is_refused(line):
    with pytest.raises(cyclopts.CycloptsError):
        run(line)


def test_help_and_defaults_come_from_the_function(capsys):
    run("--help")
    assert "How many trials back to look. [default: 1]" in capsys.readouterr().out


@pytest.mark.parametrize("name", [name for name in hb.__all__ if inspect.isfunction(getattr(hb, name))])
def test_options_read_from_the_source_are_those_of_the_function(name, capsys):
    def shown(source):
        command = takes(given=OptionsOf(source, "Some options"))(lambda *, given: None)
        cyclopts.App(name="command", default_command=command, result_action="return_value")(["--help"])
        return capsys.readouterr().out

    assert shown(name) == shown(getattr(hb, name))
