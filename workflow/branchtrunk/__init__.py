"""Operator learning with DeepONet and its relatives."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

    from branchtrunk.surrogate.predict import Surrogate


def read(paths: "str | PathLike[str] | Sequence[str | PathLike[str]]", **settings: Any) -> "xr.Dataset":
    """Read any file, folder or pattern that a study reads, or a list of them. Several runs are joined as in a study.

    `settings` are the keys of a study's `data` that say how to read, such as `blocks`, `times` and `sample_dim`.
    """
    listed = [paths] if isinstance(paths, str | PathLike) else paths
    return import_module("branchtrunk.cli.inspection.read").read([fspath(each) for each in listed], settings)


def load(path: str | PathLike[str], trusted: bool = False) -> "Surrogate":
    """Open a trained surrogate: a study's `best` folder, or a variant's `model` folder.

    One that was trained from a user's own model file runs its copy of that file, and so must be `trusted`.
    """
    # Imported by name: every job imports this file, and most must depend on neither torch nor prediction.
    return import_module("branchtrunk.surrogate.predict").Surrogate.load(path, trusted)


def assimilate(
    surrogates: "Sequence[Surrogate]",
    measurements: "xr.Dataset",
    noise: Mapping[str, float | str],
    known: "xr.Dataset | None" = None,
) -> "xr.Dataset":
    """Recover all the fields of some surrogates, which may feed each other, from noisy readings of a few.

    `noise` has a standard deviation, or a share such as "1%", for each measured variable. `known` has any inputs
    that need not be recovered.
    """
    return import_module("branchtrunk.surrogate.assimilate").assimilate(surrogates, measurements, noise, known)


def sweep(surrogate: "Surrogate", settings: Mapping[str, Any], inputs: "xr.Dataset | None" = None) -> "xr.Dataset":
    """Run many designs or random draws. `settings` are those of a sweep's file, and `inputs` stands for its `files`."""
    return import_module("branchtrunk.evaluation.sweep.run").sweep(surrogate, settings, inputs)
