"""Finds models and problems by the names of their modules.

Nothing imports them all, so that a job depends on the code of its own model or problem alone.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from branchtrunk.errors import UserError, suggestion

PACKAGE = Path(__file__).parents[1]


def model_names() -> list[str]:
    return sorted(path.parent.name for path in PACKAGE.glob("models/*/settings.py"))


def problem_names() -> list[str]:
    return sorted(path.stem for path in PACKAGE.glob("problems/[!_]*.py"))


def network_module(model: str) -> str:
    return f"branchtrunk.models.{model}.network"


def problem_module(problem: str) -> str:
    return f"branchtrunk.problems.{problem}"


def model_settings(given: Mapping[str, Any], path: str = "") -> Any:
    """The `Settings` of the model that `given` names."""
    name = _known(given, "model", model_names(), path)
    return import_module(f"branchtrunk.models.{name}.settings").Settings.parse(given, path)


def problem_settings(given: Mapping[str, Any], path: str = "") -> Any:
    """The `Problem` that `given` names."""
    name = _known(given, "problem", problem_names(), path)
    return import_module(problem_module(name)).Problem.parse(given, path)


def _known(given: Mapping[str, Any], key: str, names: list[str], path: str) -> str:
    where = f"{path}.{key}".lstrip(".")
    if key not in given:
        raise UserError(f"{where}: this key is required. {suggestion('', names)}")
    if given[key] not in names:
        raise UserError(f"{where}: there is no {key} {given[key]!r}. {suggestion(given[key], names)}")
    return given[key]
