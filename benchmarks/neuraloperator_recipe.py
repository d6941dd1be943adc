"""Trains one neuraloperator FNO on a study's data.nc for a fixed time, and prints its errors as JSON.

It runs in the peers' environment, and does not import branchtrunk. The data is normalised, and the loss is the
relative L2 error in physical units.
"""

import argparse

import torch
import xarray as xr
from neuralop import LpLoss
from neuralop.models import FNO

from peer_run import arguments, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--padding", type=float, help="the share that is added to axes that are not periodic")
    args = arguments(parser)
    data = xr.load_dataset(args.data)
    (a, u), (a_test, u_test) = (
        [torch.tensor(data[name].values[data["split"].values == split]).float()[:, None] for name in args.names]
        for split in ("train", "test")
    )
    a, a_test = ((each - a.mean()) / a.std() for each in (a, a_test))
    # Where the grid has edges, the mean field is far from constant.
    centre = u.mean(dim=0) if args.padding else u.mean()
    spread, axes = (u - centre).std(), a.ndim - 2
    embedding = "grid" if args.padding else None
    model = FNO((args.modes,) * axes, 1, 1, args.width, domain_padding=args.padding, positional_embedding=embedding)
    relative = LpLoss(d=axes, reduction="mean")
    train(
        args,
        model,
        len(a),
        lambda batch: relative(model(a[batch]) * spread + centre, u[batch]),
        lambda: float(relative(model(a_test) * spread + centre, u_test)),
    )


if __name__ == "__main__":
    main()
