"""A function's signature and docstring, read from its source.

Importing the function would import pandas and SciPy, and keep `--help` waiting for half a second. A test
holds what is read here against the real functions.
"""

import ast
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import historybias as hb

_ROOT = Path(hb.__file__).parents[1]


def outline(name: str, module: str | None = None) -> Callable[..., Any]:
    """A public function with its body left out, or a function or method of this `module`."""
    names = _Names(module or _home(name))
    node = next(x for x in ast.walk(names.tree) if isinstance(x, ast.FunctionDef) and x.name == name)
    node.body, node.returns = node.body[:1], None
    exec(compile(ast.Module([node], []), name, "exec"), names)
    function: Callable[..., Any] = names[name]
    return function


class _Names(dict[str, Any]):
    """The names in one of our modules, each worked out when a signature asks for it.

    The shell cannot give a DataFrame or an object of our own classes, so those are mere stand-ins.
    """

    def __init__(self, module: str) -> None:
        self.tree = _parsed(module)

    def __getattr__(self, name: str) -> Any:
        return self[name]

    def __missing__(self, name: str) -> Any:
        for node in self.tree.body:
            match node:
                case ast.ClassDef(name=own) if own == name:
                    return type(name, (), {})
                case (
                    ast.Assign(targets=[ast.Name(id=own)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=own), value=ast.expr() as value)
                ) if own == name:
                    return eval(compile(ast.Expression(value), name, "eval"), self)
                case ast.Import() | ast.ImportFrom():
                    for alias in node.names:
                        if (alias.asname or alias.name) == name:
                            return _imported(getattr(node, "module", ""), alias.name)
        raise KeyError(name)


def _home(name: str) -> str:
    """The module of a public name, by the list in `__init__.pyi`."""
    listed = ast.parse(Path(hb.__file__).with_suffix(".pyi").read_bytes()).body
    homes = {node.names[0].name: node.module for node in listed if isinstance(node, ast.ImportFrom)}
    return f"historybias.{homes[name]}"


def _imported(module: str, name: str) -> Any:
    if not module:
        return SimpleNamespace(DataFrame=object) if name == "pandas" else import_module(name)
    if not module.startswith("historybias."):
        return getattr(import_module(module), name)
    return _Names(f"{module}.{name}") if _file(f"{module}.{name}").exists() else _Names(module)[name]


@cache
def _parsed(module: str) -> ast.Module:
    return ast.parse(_file(module).read_bytes())


def _file(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
