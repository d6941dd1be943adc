"""Trains one DeepXDE recipe on a study's data.nc for a fixed time, and prints its errors as JSON.

It runs in the peers' environment, and does not import branchtrunk.
"""

import argparse
import contextlib
import json
import os
import sys
import time

os.environ["DDE_BACKEND"] = "pytorch"

import deepxde as dde
import numpy as np
import torch
import xarray as xr

WIDTH, MODES, BATCH = 128, 32, 128
# The learning rate is 1e-3 / (1 + DECAY * step). Faster decays did worse.
DECAY = 1e-4
STEPS_BETWEEN_CHECKS = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "input", "output"):
        parser.add_argument(name)
    parser.add_argument("--network", choices=["cartesian", "pod"], required=True)
    parser.add_argument("--depth", type=int, required=True)
    parser.add_argument("--input-size", type=float, required=True, help="the rms of the normalised inputs")
    parser.add_argument("--mode-size", type=float, default=1, help="the norm of each POD mode")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    dde.config.set_random_seed(0)
    with contextlib.redirect_stdout(sys.stderr):
        curve = train(args)
    json.dump(curve, sys.stdout)


def train(args: argparse.Namespace) -> list[tuple[float, float]]:
    """Seconds of training, and the mean relative L2 error on the test set. Only the steps are timed."""
    data = xr.load_dataset(args.data)
    (a, u), (a_test, u_test) = (
        [data[name].values[data["split"].values == split] for name in (args.input, args.output)]
        for split in ("train", "test")
    )
    centre = u.mean(axis=0)
    spread = (u - centre).std()
    x = data["x"].values[:, None]
    x = np.float32(2 * (x - x.min()) / np.ptp(x) - 1)
    train_x, test_x = ((np.float32((each - a.mean(axis=0)) / a.std() * args.input_size), x) for each in (a, a_test))
    train_y, test_y = (np.float32((each - centre) / spread) for each in (u, u_test))
    hidden = [WIDTH] * args.depth
    if args.network == "pod":
        modes = np.linalg.svd(train_y, full_matrices=False)[2][:MODES].T
        network = dde.nn.PODDeepONet(modes * args.mode_size, [a.shape[1], *hidden, MODES], "gelu", "Glorot normal")
    else:
        network = dde.nn.DeepONetCartesianProd(
            [a.shape[1], *hidden, WIDTH], [1, *hidden, WIDTH], "gelu", "Glorot normal"
        )
    model = dde.Model(dde.data.TripleCartesianProd(train_x, train_y, test_x, test_y), network)
    model.compile("adam", lr=1e-3, decay=("inverse time", 1, DECAY), verbose=0)

    class Clock(dde.callbacks.Callback):
        spent = 0.0

        def on_batch_begin(self) -> None:
            self.began = time.perf_counter()

        def on_batch_end(self) -> None:
            self.spent += time.perf_counter() - self.began
            model.stop_training = self.spent >= args.seconds
            if model.stop_training or model.train_state.step % STEPS_BETWEEN_CHECKS == 0:
                error = model.predict(test_x) * spread + centre - u_test
                curve.append(
                    (self.spent, float(np.mean(np.linalg.norm(error, axis=1) / np.linalg.norm(u_test, axis=1))))
                )

    curve: list[tuple[float, float]] = []
    model.train(iterations=10**9, batch_size=BATCH, display_every=10**9, callbacks=[Clock()], verbose=0)
    return curve


if __name__ == "__main__":
    main()
