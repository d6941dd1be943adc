"""What the recipes for neuraloperator share: their arguments, and a training that ends with its time."""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable

import torch
from neuralop.training import AdamW

CHECKS, WARM_UP = 12, 0.02


def arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("data")
    parser.add_argument("names", nargs="+", help="the inputs, and then the output")
    for name in ("modes", "width", "batch", "threads"):
        parser.add_argument(f"--{name}", type=int, required=True)
    for name in ("rate", "seconds"):
        parser.add_argument(f"--{name}", type=float, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    return args


def train(
    args: argparse.Namespace,
    model: torch.nn.Module,
    samples: int,
    loss: Callable[[torch.Tensor], torch.Tensor],
    test_error: Callable[[], float],
) -> None:
    """Prints the seconds of training and the test errors, as JSON. Only the steps are timed.

    The learning rate follows a cosine to zero over the time given.
    """
    optimiser, curve, spent = AdamW(model.parameters(), args.rate, weight_decay=1e-4), [], 0.0
    while True:
        for batch in torch.randperm(samples).split(args.batch):
            began, done = time.perf_counter(), spent / args.seconds
            optimiser.param_groups[0]["lr"] = args.rate * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
            spent += time.perf_counter() - began
            if spent >= args.seconds * (len(curve) + 1) / CHECKS:
                with torch.no_grad():
                    curve.append((spent, test_error()))
            if spent >= args.seconds:
                json.dump(curve, sys.stdout)
                return
