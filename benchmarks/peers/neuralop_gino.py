"""neuraloperator's graph model on a study's data.nc.

GINO takes kernel integrals to a latent grid and back, with an FNO between. It is spared two costs that a careful user
would remove. Its neighbours are searched once for each geometry. And its sums over them are one `index_add`, where
without torch-scatter they would be a Python loop.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import xarray as xr
from neuralop.layers import integral_transform
from neuralop.models import GINO
from torch import Tensor

from contest import arguments, mean_error, report
from neuralop_training import OPTIONS, train


@dataclass(frozen=True)
class Case:
    """Samples that share their points, as a batch of GINO's must."""

    sensors: Tensor
    features: Tensor
    points: Tensor
    truth: Tensor
    centre: Tensor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latent", type=int, required=True, help="the points along each axis of the latent grid")
    parser.add_argument("--radii", type=float, nargs=2, required=True, help="in and out, in steps of that grid")
    args = arguments(parser, **OPTIONS)
    data = xr.load_dataset(args.data)
    shared = "sample" not in data["x"].dims
    training, test = (on_grid if shared else on_clouds)(data, args.names)
    spread, channels = (
        torch.cat([each.truth - each.centre for each in training], dim=1).std(),
        test[0].features.shape[2],
    )
    model = GINO(
        channels,
        1,
        gno_coord_dim=2,
        in_gno_radius=args.radii[0] / (args.latent - 1),
        out_gno_radius=args.radii[1] / (args.latent - 1),
        fno_in_channels=channels,
        fno_n_modes=(args.modes, args.modes),
        fno_hidden_channels=args.width,
        projection_channel_ratio=2,
        gno_embed_channels=8,
        gno_embed_max_positions=100,
        in_gno_channel_mlp_hidden_layers=[32],
        out_gno_channel_mlp_hidden_layers=[32, 32],
        gno_use_open3d=False,
        gno_use_torch_scatter=False,
    )
    for block in (model.gno_in, model.gno_out):
        block.neighbor_search.forward = remembered(block.neighbor_search.forward)
    integral_transform.segment_csr = segment_sums
    latent = torch.cartesian_prod(*[torch.linspace(0, 1, args.latent)] * 2).view(1, args.latent, args.latent, 2)

    def predict(case: Case, features: Tensor) -> Tensor:
        return model(case.sensors, latent, case.points, features)[..., 0] * spread + case.centre

    def error(case: Case, chosen: Tensor | slice = slice(None)) -> Tensor:
        return mean_error(predict(case, case.features[chosen]), case.truth[chosen])

    def loss(batch: Tensor) -> Tensor:
        return error(training[0], batch) if shared else torch.stack([error(training[k]) for k in batch]).mean()

    samples = sum(len(each.truth) for each in training)
    clock = train(args, model, samples, loss, lambda: float(np.mean([error(each) for each in test])))
    # A prediction on a new geometry would search for its neighbours, so only one on a grid is timed.
    report(args.report, clock, partial(predict, test[0]) if shared else None, test[0].features)


def on_grid(data: xr.Dataset, names: list[str]) -> list[list[Case]]:
    """A grid's points as a list. Its channels are the input, a constant and the position."""
    points = torch.cartesian_prod(*(torch.tensor(data[axis].values).float() for axis in "xy"))[None]
    a, u = (torch.tensor(data[name].values).float().flatten(1) for name in names)
    splits = [torch.tensor(data["split"].values == split) for split in ("train", "test")]
    a = ((a - a[splits[0]].mean()) / a[splits[0]].std())[..., None]
    features = torch.cat([a, torch.ones_like(a), (2 * points - 1).expand(len(a), -1, -1)], dim=2)
    return [[Case(points, features[each], points, u[each], u[splits[0]].mean(dim=0))] for each in splits]


def on_clouds(data: xr.Dataset, names: list[str]) -> list[list[Case]]:
    """All inputs' sensors as one list. Each input has two channels: its value, and a mark of its own sensors."""
    *inputs, output = names
    low, high = min(data[axis].min().item() for axis in "xy"), max(data[axis].max().item() for axis in "xy")
    data = data.assign({name: np.log(data[name]) for name in inputs if name == "conductivity"})
    seen = data.isel(sample=data["split"].values == "train")
    data = data.assign({name: (data[name] - seen[name].mean()) / seen[name].std() for name in inputs})

    def listed(name: str, sample: int) -> tuple[Tensor, Tensor]:
        placing = sorted(str(each) for each in data[name].coords if data[each].dims == data[name].dims)
        columns = torch.tensor(np.stack([data.variables[each].values[sample] for each in (name, *placing)], 1)).float()
        columns = columns[~columns[:, 0].isnan()]
        return columns[:, 0], (columns[:, 1:] - low) / (high - low)

    def case(sample: int) -> Case:
        values, sensors = zip(*(listed(name, sample) for name in inputs), strict=True)
        features = torch.block_diag(*(torch.stack([each, torch.ones_like(each)], 1) for each in values))
        truth, points = listed(output, sample)
        return Case(torch.cat(sensors)[None], features[None], points[None], truth[None], centre)

    centre = torch.tensor(seen[output].mean().item())
    return [[case(k) for k in np.flatnonzero(data["split"].values == split)] for split in ("train", "test")]


def remembered(search: Callable[..., object]) -> Callable[..., object]:
    found: dict[tuple[int, int], object] = {}

    def cached(data: Tensor, queries: Tensor, radius: float) -> object:
        if (key := (data.data_ptr(), queries.data_ptr())) not in found:
            found[key] = search(data, queries, radius)
        return found[key]

    return cached


def segment_sums(src: Tensor, indptr: Tensor, reduction: str, use_scatter: bool) -> Tensor:
    counts = (indptr[0] if indptr.ndim == 2 else indptr).diff()
    sums = src.new_zeros(*src.shape[:-2], len(counts), src.shape[-1]).index_add(
        -2, torch.repeat_interleave(counts), src
    )
    return sums / counts.clamp(min=1)[:, None] if reduction == "mean" else sums


if __name__ == "__main__":
    main()
