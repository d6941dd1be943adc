"""DeepXDE's physics-informed DeepONet on diffusion_reaction, with the study's own training inputs.

It uses the zero-coordinate shift, which is DeepXDE's fastest mode.
"""

import argparse

import numpy as np
import torch
import xarray as xr
from scipy.interpolate import CubicSpline

from contest import arguments, mean_error, report
from deepxde_training import dde, train

DIFFUSIVITY = REACTION = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hard", action="store_true", help="build the conditions into the output")
    args = arguments(parser, width=int, batch=int, points=int, rate=float, decay=float, input_size=float)
    data = xr.load_dataset(args.data)
    training, test = (data.isel(sample=data["split"].values == split) for split in ("train", "test"))
    x = data["x"].values

    class Inputs(dde.data.function_spaces.FunctionSpace):
        def random(self, size: int) -> np.ndarray:
            return args.input_size * training[args.names[0]].values[:size]

        def eval_one(self, feature: np.ndarray, at: np.ndarray) -> np.ndarray:
            return self.eval_batch(feature[None], at)[0]

        def eval_batch(self, features: np.ndarray, xs: np.ndarray) -> np.ndarray:
            return np.float32(CubicSpline(x, features, axis=1)(np.ravel(xs)))

    def residual(shift: dict[str, object], s: torch.Tensor, u: torch.Tensor) -> torch.Tensor:
        slopes = dde.zcs.LazyGrad(shift, s)
        return slopes.compute((0, 1)) - DIFFUSIVITY * slopes.compute((2, 0)) - REACTION * s**2 - u / args.input_size

    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(0, 1), dde.geometry.TimeDomain(0, 1))
    conditions = [kind(domain, lambda _: 0, lambda _, on: on) for kind in (dde.icbc.DirichletBC, dde.icbc.IC)]
    edge = 0 if args.hard else args.points // 8
    pde = dde.data.TimePDE(domain, residual, [] if args.hard else conditions, args.points, 2 * edge, edge)
    operator = dde.zcs.PDEOperatorCartesianProd(pde, Inputs(), x[:, None], training.sizes["sample"], [0], 1, args.batch)
    hidden = [args.width] * 4
    network = dde.nn.DeepONetCartesianProd([len(x), *hidden], [2, *hidden], "tanh", "Glorot normal")
    network.apply_feature_transform(lambda points: 4 * points - 2)
    if args.hard:
        network.apply_output_transform(lambda given, s: s * 4 * given[1][:, 0] * (1 - given[1][:, 0]) * given[1][:, 1])
    model = dde.zcs.Model(operator, network)
    model.compile("adam", lr=args.rate, decay=("inverse time", 1, args.decay), verbose=0)
    grid = np.stack(np.meshgrid(x, data["t"].values), axis=-1).reshape(-1, 2)
    at, a, u = (torch.tensor(np.float32(each)) for each in (grid, *(test[name].values for name in args.names)))

    def predict(inputs: torch.Tensor) -> torch.Tensor:
        return network((args.input_size * inputs, at))

    report(args.report, train(model, args.seconds, lambda: float(mean_error(predict(a), u.flatten(1)))), predict, a)


if __name__ == "__main__":
    main()
