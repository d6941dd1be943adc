"""A training of neuraloperator's that ends with its time. The learning rate follows a cosine to zero over it."""

import argparse
import math
from collections.abc import Callable

import torch
from neuralop.training import AdamW

from contest import Clock

OPTIONS = {"modes": int, "width": int, "batch": int, "rate": float}
CHECKS, WARM_UP = 6, 0.02


def train(
    args: argparse.Namespace,
    model: torch.nn.Module,
    samples: int,
    loss: Callable[[torch.Tensor], torch.Tensor],
    test_error: Callable[[], float],
) -> Clock:
    optimiser, clock = AdamW(model.parameters(), args.rate, weight_decay=1e-4), Clock(args.seconds, CHECKS, test_error)
    while True:
        for batch in torch.randperm(samples).split(args.batch):
            clock.start()
            done = clock.spent / args.seconds
            optimiser.param_groups[0]["lr"] = args.rate * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
            if clock.stop():
                return clock
