"""Writes docs/settings.md from the typed settings: `python -m branchtrunk.cli.reference`."""

import ast
import inspect
import json
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from branchtrunk.config.lookup import model_names, model_settings, problem_names, problem_settings
from branchtrunk.config.reading import Csv, Spacing, Window
from branchtrunk.config.settings import Settings
from branchtrunk.config.source import Source, Split
from branchtrunk.config.studies import Config, Pinn, Study
from branchtrunk.config.sweep import Quantity, Sweep, Variation
from branchtrunk.config.symmetry import Symmetry
from branchtrunk.problems.shared.problem import SampleCounts

SECTIONS: dict[str, type[Settings]] = {
    "The top level": Config,
    "`studies.<name>`": Study,
    "`studies.<name>.pinn`": Pinn,
    "`data`, from your files": Source,
    "`data.split`": Split,
    "`data.symmetries`, each": Symmetry,
    "`data.window`": Window,
    "`data.axes.<dimension>`": Spacing,
    "`data.csv`": Csv,
}
SWEEP: dict[str, type[Settings]] = {
    "The file of a sweep": Sweep,
    "`vary.<input>`": Variation,
    "`quantities.<name>`": Quantity,
}
# Not for users to set, or said by the heading.
HIDDEN = ("auto", "model", "problem")
BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def reference() -> str:
    parts = ["# Settings\n\nEvery key of a [config](config.md). `make docs` writes this page from the typed settings."]
    parts += [f"## {title}\n\n{_table({'': kind})}" for title, kind in SECTIONS.items()]
    problems = {name: type(problem_settings({"problem": name})) for name in problem_names()}
    parts.append(f"## `data`, from a [problem](problems.md)\n\n{_table(problems)}")
    parts.append(f"## `data.samples`\n\n{_table({'': SampleCounts})}")
    models = {name: type(model_settings({"model": name})) for name in model_names()}
    note = "For a default of `auto`, the usual value is shown, which [training scales](config.md#defaults-and-effort)."
    parts.append(f"## `variants.<name>`\n\n{note}\n\n{_table(models)}")
    parts += [f"## {title}\n\n{_table({'': kind})}" for title, kind in SWEEP.items()]
    return "\n\n".join(parts) + "\n"


def _table(kinds: dict[str, type[Settings]]) -> str:
    """One row for each key. Where several classes share the table, a default says whose it is."""
    rows = ["| Key | Default | Values | Meaning |", "|---|---|---|---|"]
    for key in dict.fromkeys(key for kind in kinds.values() for key in kind.model_fields if key not in HIDDEN):
        owners = {name: kind for name, kind in kinds.items() if key in kind.model_fields}
        defaults: dict[str, list[str]] = {}
        for name, kind in owners.items():
            defaults.setdefault(
                ("`auto`: " if key in getattr(kind, "opened", ()) else "") + _default(kind.model_fields[key]), []
            ).append(name)
        shown = "; ".join(
            text if len(names) == len(kinds) else f"{text} ({_group(names, kinds)})".strip()
            for text, names in defaults.items()
        )
        first = next((kind for kind in owners.values() if _meaning(kind, key)), None)
        if first is None:
            raise LookupError(f"The setting '{key}' has no description.")
        values = max((_values(kind.model_fields[key]) for kind in owners.values()), key=lambda text: text.count("`"))
        rows.append(f"| `{key}` | {shown} | {values} | {_meaning(first, key)} |")
    return "\n".join(rows)


def _group(names: list[str], kinds: dict[str, type[Settings]]) -> str:
    networks = [name for name, kind in kinds.items() if getattr(kind, "iterative", False)]
    return "networks" if names == networks else ", ".join(names)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, (), {}) or isinstance(value, Settings) else "`" + json.dumps(value).strip('"') + "`"


def _values(field: FieldInfo) -> str:
    def words(hint: Any) -> list[str]:
        if get_origin(hint) is Literal:
            return [f"`{each}`" for each in get_args(hint)]
        bounds = [
            f"{sign} {getattr(hint, name):,}" for name, sign in BOUNDS.items() if getattr(hint, name, None) is not None
        ]
        return bounds + [word for each in (*get_args(hint), *getattr(hint, "metadata", ())) for word in words(each)]

    # A later bound on the same side is the tighter one.
    found = words(field.annotation) + words(field)
    return ", ".join(
        {"low" if word[0] in ">≥" else "high" if word[0] in "<≤" else word: word for word in found}.values()
    )


def _meaning(kind: type[Settings], key: str) -> str:
    """The string below the key, in the nearest class that has one."""
    for parent in kind.__mro__[: kind.__mro__.index(Settings)]:
        [definition] = ast.parse(inspect.getsource(parent)).body
        for pair in pairwise(getattr(definition, "body", ())):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))) if (
                    name == key
                ):
                    return " ".join(text.split())
    return ""


if __name__ == "__main__":
    print(reference(), end="")
