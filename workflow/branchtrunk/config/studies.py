"""The whole config: the user's, laid over the default one."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field

from branchtrunk.config.lookup import model_names, model_settings, problem_names, problem_settings
from branchtrunk.config.settings import Count, Effort, Listed, Names, Settings, Whole
from branchtrunk.config.source import Source
from branchtrunk.errors import UserError, suggestion

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
# Folders that stand beside the studies, or beside the variants, in results/.
RESERVED = {"studies": ("logs", "published", "specs", "sweeps"), "variants": ("best", "figures", "paraview", "pinn")}
# The keys of a config that hold for all its studies.
SHARED = ("device", "effort", "gpu_resources", "results")

# Variants beside the models themselves. A study that lists none tries those that suit its data.
BRANCHES: dict[str, dict[str, str]] = {
    "cnn": {"model": "deeponet", "branch": "cnn"},
    "rnn": {"model": "deeponet", "branch": "rnn"},
    "mionet": {"model": "deeponet", "combine": "product"},
}

# A name with nothing after its colon takes the defaults.
Section = Annotated[dict[str, Any], BeforeValidator(lambda given: {} if given is None else given)]


class Pinn(Settings):
    instances: Annotated[Count, Field(le=1000)] = 3
    """The first test samples, each of which is solved by a network of its own."""
    steps: Count = 2000
    """For each."""
    width: Count = 48
    """Of the hidden layers."""
    depth: Count = 3
    """The hidden layers."""
    points: Count = 512
    """In a step."""


class Study(Settings):
    data: dict[str, Any]
    """A problem with its settings, or your files."""
    variants: Names | None = None
    """By default, the models and branches that suit the data. Each model is a variant of its own name."""
    effort: Effort | None = None
    """About how many times the usual training time to spend, for more accuracy. By default that of the config."""
    seeds: Annotated[tuple[Annotated[Whole, Field(lt=2**32)], ...], Listed, Field(min_length=1)] = (0,)
    """Each network is trained from each seed. The baselines are fitted once."""
    shards: Annotated[Count, Field(le=1000)] | None = None
    """The jobs that generate a problem's samples. By default, one for every 20 s of work. It changes no byte."""
    physics: Annotated[str, Field(pattern=r"\.py$")] | None = None
    """A Python file that states the equations and their conditions. By default, those that the problem states."""
    pinn: Pinn | None = None
    """Also solve a few test samples by a PINN each. `{}` takes the defaults."""
    sweep: dict[str, Annotated[tuple[Any, ...], Listed, Field(min_length=1)]] = Field(default_factory=dict)
    """Values for settings of the variants, or with `data.` in front of the data. Every combination is run."""
    plots: Annotated[tuple[Literal["basis", "costs"], ...], Listed] = ()
    """Further figures: the basis functions of a 1-D output, and for a problem the cost of many queries."""
    paraview: bool | None = None
    """Whether to write the median and the worst test case for ParaView. By default, if the data has a mesh."""


class Config(Settings):
    run: Names | None = None
    """The studies to build. By default those in your file, or else those of the default run."""
    effort: Effort = 1
    """Of every study that sets none."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where networks train."""
    gpu_resources: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], str | int] = Field(default_factory=dict)
    """On a cluster, further resources of exactly the jobs that use a GPU: `{slurm_partition: gpu}`."""
    results: Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", coerce_numbers_to_str=True)] = "results"
    """The folder for the results, relative to the working directory."""
    studies: dict[str, Section] = Field(default_factory=dict)
    """By name."""
    variants: dict[str, Section] = Field(default_factory=dict)
    """By name: a `model`, and its settings."""

    @property
    def results_folder(self) -> Path:
        return Path(os.path.expanduser(self.results))  # noqa: PTH111 (Path raises an error for `~` before no user)

    def study(self, name: str) -> Study:
        return Study.parse(self.studies[name], f"studies.{name}")

    def data(self, study: str) -> Any:
        """The study's `Problem`, or the `Source` of its files."""
        given, path = self.study(study).data, f"studies.{study}.data"
        if "problem" in given:
            return problem_settings(given, path)
        if "files" in given:
            return Source.parse(given, path)
        raise UserError(f"{path}: needs `problem` or `files`, but has only {list(given)}.")

    def variant(self, name: str) -> Any:
        """The settings of the variant's model."""
        return model_settings(self.variants[name], f"variants.{name}")


class _Loader(yaml.SafeLoader):
    """PyYAML would keep the last of two equal keys, read 010 as 8 and 1:30 as 90, and say nothing."""

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        if node.tag.endswith(":int") and re.fullmatch(r"[-+]?(0+[1-7][0-7]+|\d+(:\d+)+)", node.value):
            raise yaml.YAMLError(
                f"line {node.start_mark.line + 1}: {node.value} would be read as {self.construct_yaml_int(node)}. "
                "Put it in quotes."
            )
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"):
            if key.value in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key '{key.value}'.")
            seen.add(key.value)
        return node


def read_config(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader) or {}
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path}: is not valid YAML: {' '.join(str(error).split())[:300]}") from None


def combine(defaults: Mapping[str, Any], user: Mapping[str, Any]) -> Config:
    """The checked config of a run.

    A study that names its `problem` or `files`, or a variant that names its `model`, stands alone.
    Any other adjusts the built-in one of the same name.
    """
    base, given = Config.parse(defaults), Config.parse(user)
    studies = {name: {"data": {"problem": name}} for name in problem_names()} | base.studies
    for name, study in given.studies.items():
        data = study.get("data")
        alone = isinstance(data, Mapping) and ("problem" in data or "files" in data)
        studies[name] = study if alone else overlay(studies.get(name, {}), study)
    variants = {name: {"model": name} for name in model_names()} | BRANCHES | base.variants
    for name, variant in given.variants.items():
        variants[name] = variant if "model" in variant else overlay(variants.get(name, {}), variant)
    run = given.run or tuple(given.studies) or base.run
    shared = {key: getattr(given if key in user else base, key) for key in SHARED}
    config = Config(run=run, studies=studies, variants=variants, **shared)
    _check(config)
    return config


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlay(base[key], value) if nested else value
    return merged


def _check(config: Config) -> None:
    if estimated := [name for name in ("gpu", "mem_mb", "nodes", "runtime") if name in config.gpu_resources]:
        raise UserError(
            f"gpu_resources.{estimated[0]}: each job states this itself. Use `--set-resources` to change it."
        )
    for section, names in (("studies", config.studies), ("variants", config.variants)):
        check_folder_names(section, list(names))
    for name in config.run or ():
        if name not in config.studies:
            raise UserError(f"run: there is no study '{name}'. {suggestion(name, config.studies)}")
    for name in config.variants:
        config.variant(name)
    for study in config.studies:
        config.data(study)
        for name in config.study(study).variants or ():
            if name not in config.variants:
                hint = suggestion(name, config.variants)
                raise UserError(f"studies.{study}.variants: there is no variant '{name}'. {hint}")


def check_folder_names(section: str, names: list[str]) -> None:
    for name in names:
        if not re.fullmatch(NAME, name):
            raise UserError(f"{section}.{name}: a name is a folder. Use at most 64 letters, digits, _ and -.")
        if name.lower() in RESERVED[section]:
            raise UserError(f"{section}.{name}: results/ uses this name for a folder of its own. Choose another.")
