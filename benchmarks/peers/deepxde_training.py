"""DeepXDE, with a training that ends with its time."""

import os
from collections.abc import Callable

os.environ["DDE_BACKEND"] = "pytorch"

import deepxde as dde

from contest import Clock

# Its error jumps from step to step, and the lowest counts.
CHECKS = 100
dde.config.set_random_seed(0)


def train(model: dde.Model, seconds: float, test_error: Callable[[], float], batch: int | None = None) -> Clock:
    clock = Clock(seconds, CHECKS, test_error)

    class Timed(dde.callbacks.Callback):
        def on_batch_begin(self) -> None:
            clock.start()

        def on_batch_end(self) -> None:
            model.stop_training = clock.stop()

    model.train(iterations=10**9, batch_size=batch, display_every=10**9, callbacks=[Timed()], verbose=0)
    return clock
