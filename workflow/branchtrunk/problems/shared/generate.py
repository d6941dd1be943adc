"""From a problem to a study's samples, in one job or in shards.

Each sample has a random stream of its own, and each split is solved in the same batches whatever the shards are.
So the bytes depend neither on the sharding nor on the size of another split.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.atomic import replacing
from branchtrunk.data.checks import check_meshes
from branchtrunk.data.geometry.cells import CELL_ATTRS, numbered
from branchtrunk.data.layout import SPLITS
from branchtrunk.data.padding import joined, padded
from branchtrunk.data.rows import writing_rows
from branchtrunk.data.samples import Samples, file_attrs
from branchtrunk.errors import UserError, listing
from branchtrunk.memory import DATA
from branchtrunk.problems.shared.problem import BaseProblem, attrs

Solved = Mapping[str, np.ndarray]
SECONDS = "seconds of each solve"


def generate(
    problem: BaseProblem, data: Path, shards: Sequence[Path] = (), device: str = "auto", mem_mb: int | None = None
) -> float:
    """From the shards' files, in their order. Without any, all is solved here. Returns the seconds of one solve."""
    seconds: list[np.ndarray] = []

    def timed(part: Solved) -> Solved:
        seconds.append(part[SECONDS])
        return part

    _write(problem, map(timed, map(np.load, shards) if shards else _solved(problem, 1, 1, device)), data, mem_mb)
    return float(np.median(np.concatenate(seconds)))


def _write(problem: BaseProblem, parts: Iterable[Solved], data: Path, mem_mb: int | None) -> None:
    provenance, count = {"source": problem.model_dump_json()}, sum(problem.samples.sizes)
    # A cloud's width is known only once all its samples are.
    if problem.clouds() or count <= DATA.samples(mem_mb, problem.values):
        return _assemble(problem, parts).write(data, provenance)
    rest = xr.Dataset(coords=_coordinates(problem), attrs=file_attrs(problem.layout(), provenance))
    like = {
        name: xr.Variable(("sample", *each.dims), np.empty([0, *(rest.sizes[dim] for dim in each.dims)]), attrs(each))
        for name, each in problem.stored.items()
    }
    with replacing(data) as scratch, writing_rows(scratch, rest, like, "sample", {}, {"split"}) as write:
        done = 0
        for part in parts:
            for name, each in like.items():
                values = part[name]
                write(name, done + np.arange(len(values)), xr.Variable(each.dims, values))
            done += len(values)
    return None


def write_shard(problem: BaseProblem, shard: int, shards: int, path: Path, device: str = "auto") -> None:
    """`shard` counts from 1."""
    parts = list(_solved(problem, shard, shards, device))
    with replacing(path) as scratch:
        arrays = {name: joined([part[name] for part in parts]) for name in (*problem.stored, SECONDS)}
        np.savez(scratch, allow_pickle=False, **arrays)


def draw_samples(problem: BaseProblem, device: str = "auto") -> Samples:
    return _assemble(problem, _solved(problem, 1, 1, device))


def _solved(problem: BaseProblem, shard: int, shards: int, device: str) -> Iterator[Solved]:
    batches = problem.batches()
    ours = batches[len(batches) * (shard - 1) // shards : len(batches) * shard // shards]
    for is_test, run in groupby(ours, lambda batch: bool(problem.test_with) and SPLITS[batch[0]] == "test"):
        yield from _solved_batches(problem.for_test() if is_test else problem, [*run], device)


def _solved_batches(problem: BaseProblem, batches: list[tuple[int, range]], device: str) -> Iterator[Solved]:
    solve, together = problem.solver(device)
    starts = np.cumsum([0, *problem.samples.sizes])
    for first in range(0, len(batches), together):
        chains = [(split, k) for split, span in batches[first : first + together] for k in span[:: problem.chain]]
        draws = np.stack([problem.draw(np.random.default_rng([problem.seed, *chain])) for chain in chains])
        numbers = np.array([starts[split] + k for split, k in chains])[:, None] + np.arange(problem.chain)
        # The last chain of a split may reach beyond it.
        kept, began = (numbers < starts[[[split + 1] for split, _ in chains]]).ravel(), time.perf_counter()
        # A solver that blows up is reported once, below.
        with np.errstate(all="ignore"):
            solved = solve(draws)
        seconds = np.full(kept.sum(), (time.perf_counter() - began) / len(kept))
        # Copies, so that a view does not keep the solver's finer grid alive.
        yield {name: _checked(problem, solved, name, numbers.ravel())[kept] for name in problem.stored} | {
            SECONDS: seconds
        }


def _checked(problem: BaseProblem, solved: Mapping[str, Any], name: str, numbers: np.ndarray) -> np.ndarray:
    axes, solver, dims = problem.axes(), f"The solver of '{problem.problem}'", problem.stored[name].dims
    if not isinstance(solved, Mapping) or name not in solved:
        raise UserError(f"{solver} must return a dict with {listing(problem.stored)}, and gave no '{name}'.")
    ragged = any(dim not in axes for dim in dims)
    values = padded(solved[name]) if ragged else np.asarray(solved[name])
    free = dict(zip(dims, values.shape[1:], strict=False))
    shape = (len(numbers), *(len(axes[dim].values) if dim in axes else free.get(dim) for dim in dims))
    if values.shape != shape or values.dtype.kind not in "fiub":
        raise UserError(
            f"{solver} gave '{name}' as {values.dtype} of shape {values.shape}, but "
            f"{('sample', *dims)} needs real numbers of shape {shape}."
        )
    if len(failed := numbers[[not np.isfinite(each).all() for each in solved[name]]]):
        raise UserError(f"{solver} did not converge: it gave no finite '{name}' for sample {listing(failed)}.")
    for dim, cloud in problem.clouds().items():
        counts = (np.shape(each)[dims.index(dim)] for each in solved[name]) if dim in dims else ()
        if any(count != len(x) for count, x in zip(counts, solved.get(cloud.coordinates[0], ()), strict=False)):
            raise UserError(f"{solver} gave '{name}' and '{cloud.coordinates[0]}' different lengths along {dim}.")
    return values.astype(float, copy=False)


def _assemble(problem: BaseProblem, parts: Iterable[Solved]) -> Samples:
    stored, coordinates = problem.stored, _coordinates(problem)
    pieces: dict[str, list[np.ndarray]] = {name: [] for name in stored}
    for part in parts:
        for name, each in pieces.items():
            each.append(part[name])
    # Each quantity's pieces are let go once they are joined.
    variables = {
        name: xr.Variable(("sample", *each.dims), joined(pieces.pop(name)), attrs(each))
        for name, each in stored.items()
    }
    for cloud in problem.clouds().values():
        coordinates |= {name: variables.pop(name) for name in cloud.coordinates}
        if cloud.cells:
            cells = variables[cloud.cells]
            variables[cloud.cells] = xr.Variable(cells.dims, numbered(cells.values), CELL_ATTRS)
    dataset = xr.Dataset(variables, coordinates)
    samples = Samples(problem.layout().resized(dataset.sizes), dataset)
    check_meshes(samples)
    return samples


def _coordinates(problem: BaseProblem) -> dict[str, xr.Variable]:
    split = np.repeat(SPLITS, problem.samples.sizes)
    return {name: xr.Variable(name, axis.values, {"units": axis.units}) for name, axis in problem.axes().items()} | {
        "sample": xr.Variable("sample", np.arange(len(split))),
        "split": xr.Variable("sample", split),
    }
