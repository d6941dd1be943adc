"""A study's `sweep`, as ordinary studies and variants. Keys under `data` make studies, and the others variants."""

import re
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

from branchtrunk.config.lookup import model_settings
from branchtrunk.config.studies import Config, check_folder_names, overlay
from branchtrunk.errors import UserError, about, suggestion

MOST_COMBINATIONS = 500
Choice = dict[str, Any]
"""A value for each of some keys."""


def swept_studies(config: Config, name: str) -> dict[str, tuple[Choice, dict[str, Any]]]:
    """By name: the values, and the study's section with them. Without such keys, it is the study itself."""
    sweep = config.study(name).sweep
    if (count := prod(map(len, sweep.values()))) > MOST_COMBINATIONS:
        raise UserError(f"studies.{name}.sweep: has {count:,} combinations, and the limit is {MOST_COMBINATIONS}.")
    with about(f"studies.{name}.sweep"):
        choices = _choices(name, {key: values for key, values in sweep.items() if _is_of_data(key)}, config.studies)
    return {new: (choice, _with(config.studies[name], choice)) for new, choice in choices.items()}


def swept_variants(config: Config, study: str, variants: list[str]) -> dict[str, tuple[str, Choice, Any]]:
    """By name: the variant that it comes from, its values and its settings. Each takes the keys that it has."""
    sweep = {key: values for key, values in config.study(study).sweep.items() if not _is_of_data(key)}
    keys = {name: {*type(config.variant(name)).model_fields} - {"auto", "model"} for name in variants}
    with about(f"studies.{study}.sweep"):
        if unknown := [key for key in sweep if key.partition(".")[0] not in set().union(*keys.values())]:
            hint = suggestion(unknown[0], sorted(set().union(*keys.values())))
            raise UserError(f"no variant has the setting '{unknown[0]}', and the data's begin with `data.`. {hint}")
        return {
            new: (name, choice, model_settings(_with(config.variants[name], choice)))
            for name in variants
            for own in [{key: values for key, values in sweep.items() if key.partition(".")[0] in keys[name]}]
            for new, choice in _choices(name, own, config.variants).items()
        }


def _is_of_data(key: str) -> bool:
    return key.startswith("data.")


def _choices(name: str, sweep: Mapping[str, tuple[Any, ...]], taken: Mapping[str, object]) -> dict[str, Choice]:
    choices = [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]
    names = ["-".join([name, *map(_word, each.values())]) for each in choices]
    if twice := [each for each in names if sweep and (each in taken or names.count(each) > 1)]:
        raise UserError(f"'{twice[0]}' would name two things. Rename one, or list values that differ.")
    check_folder_names("variants", names if sweep else [])
    return dict(zip(names, choices, strict=True))


def _word(value: object) -> str:
    """0.5 is `0p5`."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", str(value).lower().replace(".", "p")).strip("_")


def _with(section: Mapping[str, Any], choice: Choice) -> dict[str, Any]:
    for key, value in choice.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        section = overlay(section, value)
    return dict(section)
