"""Digests of files, of plain values, and of the library code that a job runs."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

LIBRARY = Path(__file__).parents[1]
# It only dispatches: adding a model must not rerun the others.
_IGNORED = {"replica_lib._registry"}


def of_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_code(modules: Iterable[str]) -> str:
    return of_value({module: _inspect(module)[0] for module in imported_by(modules)})


def imported_by(modules: Iterable[str]) -> set[str]:
    """Return the given library modules and all that they import, directly or not."""
    found: set[str] = set()
    pending = [module for module in modules if _source(module)]
    while pending:
        if (module := pending.pop()) not in found | _IGNORED:
            found.add(module)
            pending.extend(_inspect(module)[1])
    return found


@cache
def _source(module: str) -> Path | None:
    package, *parts = module.split(".")
    base = LIBRARY.joinpath(*parts)
    candidates = (base / "__init__.py", base.with_suffix(".py")) if package == "replica_lib" else ()
    return next((path for path in candidates if path.is_file()), None)


@cache
def _inspect(module: str) -> tuple[str, list[str]]:
    path = _source(module)
    assert path is not None
    text = path.read_text(encoding="utf-8")
    imports = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            # `from package import module` uses that module, not the package's other exports.
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            imports += [name if _source(name) else node.module for name in names]
    return of_value(text), [name for name in imports if _source(name)]
