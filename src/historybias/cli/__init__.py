"""The `historybias` command. Each subcommand is the function of its name in `cli/<name>.py`.

So that `--help` is quick, those modules import what needs pandas only when the command runs.
"""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from historybias.common.errors import InputError
from historybias.common.termination import exit_on_sigterm
from historybias.common.version import __version__

if TYPE_CHECKING:
    from cyclopts import App

_COMMANDS = {
    "demo": "Simulate a small study, analyse it and write its report.",
    "analyze": "Find whether the previous stimulus or response biased the reports.",
    "history": "Fit observers of how the past pulled on the reports.",
    "pool": "Summarise several studies that were each analysed by itself.",
    "figure": "Save one figure of a saved result for a journal.",
    "choice": "Fit observers of the bias that a choice leaves on an estimate.",
    "simulate": "Write a simulated observer's responses.",
    "power": "Find how many participants and trials an experiment needs.",
    "schedule": "Write trial lists for an experiment.",
    "task": "Write an experiment that runs in a browser.",
    "serve": "Run that experiment in the lab.",
    "jatos": "Write that experiment as an archive for JATOS, to run it online.",
    "reproduce": "Compute a paper's results again.",
}
_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    # Searching the libraries for garbage, as they load and at exit, would take a fifth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else list(arguments)
    try:
        with exit_on_sigterm():
            _app(words)(words)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interruption:
        print("Interrupted.", *getattr(interruption, "__notes__", ()), file=sys.stderr)
        return _INTERRUPTED
    return 0


def _app(words: list[str]) -> "App":
    from cyclopts import App, Parameter  # Here, so that Ctrl-C during the import is caught.

    app = App(
        name="historybias",
        help="What biased the reports: the previous stimulus, the previous response, or a choice just made?",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for position, (name, summary) in enumerate(_COMMANDS.items()):
        # With a summary a command is listed without being imported. The chosen one shows its docstring.
        text = None if words[:1] == [name] else summary
        app.command(f"{__name__}.{name}:{name}", name=name, help=text, sort_key=position)
    return app
