"""The course of one seed's training."""

import math
from dataclasses import dataclass, field


@dataclass
class History:
    seed: int
    steps: list[int] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    """The mean loss since the step before."""
    validation: list[float] = field(default_factory=list)
    kept_step: int = 0
    seconds: float = field(default=0, compare=False)
    """In the loop, over all attempts."""

    @property
    def score(self) -> float:
        """On the validation set, at the step that was kept."""
        return self.validation[self.steps.index(self.kept_step)] if self.steps else math.inf

    def add(self, step: int, loss: float, score: float, keep_last: bool) -> bool:
        """Returns whether this step is now the one to keep."""
        keep = keep_last or score < self.score
        self.steps.append(step)
        self.training.append(loss)
        self.validation.append(score)
        if keep:
            self.kept_step = step
        return keep
