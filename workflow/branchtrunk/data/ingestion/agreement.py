"""Checks that the files of a study fit together, before they are joined."""

import sys
from collections import Counter
from collections.abc import Mapping
from itertools import combinations

import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.runs import last_number
from branchtrunk.errors import UserError, listing


def check_last_times(stated: Mapping[File, float | None], say: bool) -> None:
    """With `times: last`, a run that stopped early would pass its state then for a result.

    A steady run may stop early because it has converged, so only one that never left time 0 is refused.
    """
    ends = {run: end for run, end in stated.items() if end is not None}
    if not any(ends.values()):
        return
    if any(run.is_series for run in ends):
        # A folder with one file was not read as a series.
        ends |= {run: last_number(run.first) for run in stated if run not in ends and run.members}
    if unstarted := [run for run, end in ends.items() if not end]:
        raise UserError(f"{listing(unstarted)}: has only time 0, so it did not run. List it under `exclude`.")
    [(usual, count)] = Counter(float(f"{each:.5g}") for each in ends.values()).most_common(1)
    early = [run for run, end in ends.items() if float(f"{end:.5g}") < usual]
    if say and early and 2 * count > len(ends):
        print(f"note: most runs end at {usual:g}, but not {listing(early)}. Exclude any that failed.", file=sys.stderr)


def check_keys(tables: dict[File, xr.Dataset], dim: str) -> None:
    """Tables without labels are matched in order, which is not safe if a column could be their label."""
    for (ours, left), (theirs, right) in combinations(tables.items(), 2):
        for name in {*left.variables} & {*right.variables} if dim not in {*left.variables, *right.variables} else ():
            if left[name].dims == right[name].dims == (dim,):
                raise UserError(
                    f"{ours} and {theirs}: both have '{name}'. To match their rows by it, set `sample_dim: {name}`."
                )


def check_groups(
    groups: dict[tuple[str, ...], list[File]], variables: dict[str, xr.Variable], source: Source, several: bool
) -> None:
    holder: dict[str, tuple[str, ...]] = {}
    for held, paths in (group for group in groups.items() if group[0][0]):
        for name in held:
            if (other := holder.setdefault(name, held)) != held:
                odd = next(each for each in (*other, *held) if (each in other) != (each in held))
                has, lacks = (paths, groups[other]) if odd in held else (groups[other], paths)
                raise UserError(f"{lacks[0]}: has no variable '{odd}', but {has[0]} has.")
        stacked = [name for name in held if source.sample_dim in variables[name].dims]
        if len(stacked) < len(held) and (stacked or not several):
            name = next(name for name in held if name not in stacked)
            raise UserError(
                f"{paths[0]}: '{name}' has no dimension '{source.sample_dim}', which `sample_dim` names. "
                f"Its dimensions are: {listing(variables[name].dims) or 'none'}."
            )
