"""One of DeepXDE's DeepONets, trained on the labels of a study's data.nc."""

import argparse

import numpy as np
import torch
import xarray as xr
from torch import nn

from contest import arguments, mean_error, report
from deepxde_training import dde, train

# The learning rate is `rate / (1 + DECAY * step)`. Faster decays did worse.
DECAY = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=["cartesian", "pod"], required=True)
    parser.add_argument("--channels", type=int, help="of a convolutional branch, for a square input")
    parser.add_argument("--mode-size", type=float, default=1, help="the norm of each POD mode")
    parser.add_argument("--rate", type=float, default=1e-3)
    for name, default in (("width", 128), ("modes", 32), ("batch", 128)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = arguments(parser, depth=int, input_size=float)
    data = xr.load_dataset(args.data)
    (a, u), (a_test, u_test) = (
        [torch.tensor(data[name].values[data["split"].values == split]).float().flatten(1) for name in args.names]
        for split in ("train", "test")
    )
    middle, gain, centre = a.mean(dim=0), args.input_size / a.std(), u.mean(dim=0)
    spread = (u - centre).std()
    axes = [np.linspace(-1, 1, size, dtype="f4") for size in data[args.names[1]].shape[1:]]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    given, labels = (((a - middle) * gain).numpy(), points), ((u - centre) / spread).numpy()
    network, at = make_network(args, a.shape[1], labels, len(axes)), torch.tensor(points)
    model = dde.Model(dde.data.TripleCartesianProd(given, labels, given, labels), network)
    model.compile("adam", lr=args.rate, decay=("inverse time", 1, DECAY), verbose=0)

    def predict(inputs: torch.Tensor) -> torch.Tensor:
        return network(((inputs - middle) * gain, at)) * spread + centre

    clock = train(model, args.seconds, lambda: float(mean_error(predict(a_test), u_test)), args.batch)
    report(args.report, clock, predict, a_test)


def make_network(args: argparse.Namespace, sensors: int, labels: np.ndarray, axes: int) -> nn.Module:
    hidden, basis = [args.width] * args.depth, args.modes if args.network == "pod" else args.width
    branch = [sensors, *hidden, basis]
    if args.channels:
        side, channels = round(sensors**0.5), args.channels
        layers = [nn.Unflatten(1, (1, side, side))]
        for k in range(args.depth):
            layers += [nn.Conv2d(channels * 2**k // 2 if k else 1, channels * 2**k, 3, 2, 1), nn.GELU()]
        layers += [nn.Flatten(), nn.LazyLinear(args.width), nn.GELU(), nn.Linear(args.width, basis)]
        branch = [sensors, nn.Sequential(*layers)]
        branch[1](torch.zeros(1, sensors))
    if args.network == "cartesian":
        return dde.nn.DeepONetCartesianProd(branch, [axes, *hidden, basis], "gelu", "Glorot normal")
    modes = np.linalg.svd(labels, full_matrices=False)[2][:basis].T
    return dde.nn.PODDeepONet(modes * args.mode_size, branch, "gelu", "Glorot normal")


if __name__ == "__main__":
    main()
