"""neuraloperator's FNO on a study's data.nc. The data is normalised, and the loss is the relative L2 error."""

import argparse

import torch
import xarray as xr
from neuralop import LpLoss
from neuralop.models import FNO

from contest import arguments, mean_error, report
from neuralop_training import OPTIONS, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--padding", type=float, help="the share that is added to axes that are not periodic")
    args = arguments(parser, **OPTIONS)
    data = xr.load_dataset(args.data)
    (a, u), (a_test, u_test) = (
        [torch.tensor(data[name].values[data["split"].values == split]).float()[:, None] for name in args.names]
        for split in ("train", "test")
    )
    middle, size = a.mean(), a.std()
    # Where the grid has edges, the mean field is far from constant.
    centre = u.mean(dim=0) if args.padding else u.mean()
    spread, axes = (u - centre).std(), a.ndim - 2
    embedding = "grid" if args.padding else None
    model = FNO((args.modes,) * axes, 1, 1, args.width, domain_padding=args.padding, positional_embedding=embedding)
    relative = LpLoss(d=axes, reduction="mean")

    def predict(inputs: torch.Tensor) -> torch.Tensor:
        return model((inputs - middle) / size) * spread + centre

    clock = train(
        args,
        model,
        len(a),
        lambda batch: relative(predict(a[batch]), u[batch]),
        lambda: float(mean_error(predict(a_test), u_test)),
    )
    report(args.report, clock, predict, a_test)


if __name__ == "__main__":
    main()
