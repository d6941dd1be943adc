"""A peer's side of a contest: its arguments, its clock and its report.

The recipes run in the peers' environment, and do not import branchtrunk.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

PREDICTED, PIECES, REPEATS = 10_000, (16, 128, 1024, 10_000), 3


def arguments(parser: argparse.ArgumentParser, **required: type) -> argparse.Namespace:
    parser.add_argument("data")
    parser.add_argument("names", nargs="+", help="the inputs, and then the output")
    for name, kind in (required | {"seconds": float, "threads": int, "report": Path}).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    return args


class Clock:
    """Counts the steps alone. The test error is taken at `checks` even times, and at a few earlier ones."""

    def __init__(self, seconds: float, checks: int, test_error: Callable[[], float]) -> None:
        even = np.linspace(0, seconds, checks + 1)[1:]
        self.seconds, self.spent, self.test_error = seconds, 0.0, test_error
        self.due, self.curve = [*even[0] / 2.0 ** np.arange(3, 0, -1), *even], list[tuple[float, float]]()

    def start(self) -> None:
        self.began = time.perf_counter()

    def stop(self) -> bool:
        """Says whether the time is up."""
        self.spent += time.perf_counter() - self.began
        if self.spent >= self.due[0]:
            self.due = [each for each in self.due if each > self.spent]
            with torch.no_grad():
                self.curve.append((self.spent, self.test_error()))
        return not self.due


def mean_error(predicted: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return ((predicted - truth).flatten(1).norm(dim=1) / truth.flatten(1).norm(dim=1)).mean()


def report(
    path: Path, clock: Clock, predict: Callable[[torch.Tensor], torch.Tensor] | None, inputs: torch.Tensor | None
) -> None:
    """`predict` takes and gives physical units. It is timed on copies of `inputs`, in its fastest size of piece."""
    seconds = None
    if predict and inputs is not None:
        many = inputs[torch.arange(PREDICTED) % len(inputs)]
        fitting = [each for each in PIECES if each * inputs[0].numel() < 2**21]
        piece = min(fitting, key=lambda each: _seconds(predict, many[: max(each, 256)], each) / max(each, 256))
        first = _seconds(predict, many, piece)
        seconds = min([first, *(_seconds(predict, many, piece) for _ in range(REPEATS * (first < 2)))])
    path.write_text(json.dumps({"curve": clock.curve, "predict_seconds": seconds}))


def _seconds(predict: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor, piece: int) -> float:
    began = time.perf_counter()
    with torch.no_grad():
        torch.cat([predict(each) for each in inputs.split(piece)])
    return time.perf_counter() - began
