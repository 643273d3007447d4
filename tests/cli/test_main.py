import os
import subprocess
import sys
from pathlib import Path

import pytest

import historybias as hb
from historybias.cli import _COMMANDS, main

COMMANDS = list(_COMMANDS)


def test_no_help_imports_anything_heavy_and_every_help_works_on_an_ascii_console():
    script = (
        "import sys; from historybias.cli import main\n"
        "assert main(['--help']) == 0 and not {'numpy', 'pandas'} & sys.modules.keys()\n"
        f"for command in {COMMANDS}: assert main([command, '--help']) == 0\n"
        "assert not {'pandas', 'scipy'} & sys.modules.keys()"
    )
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert run.stderr == ""
    assert all(f"Usage: historybias {command}" in run.stdout for command in COMMANDS)


def test_the_reference_lists_every_command_and_public_name():
    page = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")
    assert [name for name in (*COMMANDS, *hb.__all__) if f"{name}`" not in page] == []


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.strip() == hb.__version__


def test_a_wrong_option_is_named(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["demo", "--seed", "many"])
    assert stop.value.code != 0
    assert "--seed" in capsys.readouterr().err
