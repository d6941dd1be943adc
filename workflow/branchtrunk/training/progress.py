"""Shows how far training is. It prints whole lines, since parallel jobs share a terminal and each has a log."""

import sys
import time

BAR = 20
SECONDS_BETWEEN_LINES = 3


class Progress:
    def __init__(self, label: str) -> None:
        self.label = label
        self.start = self.shown = time.perf_counter()

    def __call__(self, done: float, score: float) -> None:
        now = time.perf_counter()
        if done < 1 and now - self.shown < SECONDS_BETWEEN_LINES:
            return
        self.shown, spent = now, now - self.start
        bar = ("#" * round(BAR * done)).ljust(BAR, ".")
        timing = f"{spent * (1 - done) / done:.0f} s left" if done < 1 else f"took {spent:.1f} s"
        print(f"{self.label} [{bar}] {done:4.0%}  validation {score:.2e}  {timing}", file=sys.stderr, flush=True)
