"""How much of a study's data a job holds at once. Planning and the jobs use the same figures."""

from dataclasses import dataclass
from math import ceil

from branchtrunk.errors import UserError

# A job works on at least this many samples at once.
FEWEST_SAMPLES = 4


@dataclass(frozen=True)
class Appetite:
    """A stage's peak memory."""

    base_mb: int
    """The libraries, and what does not grow with the data."""
    bytes_each: int
    """For each value that it holds, with all its copies."""

    def megabytes(self, values: float) -> int:
        return self.base_mb + ceil(values * self.bytes_each / 1e6)

    def samples(self, mem_mb: int | None, values_each: int) -> int:
        """That fit in the job's memory. Without a limit, any number does."""
        if mem_mb is None:
            return 2**62
        if mem_mb < (least := self.megabytes(FEWEST_SAMPLES * values_each)):
            raise UserError(
                f"too little memory: the job has {mem_mb:,} MB, and needs {least:,} MB even for {FEWEST_SAMPLES} "
                "samples at a time. Raise `--resources mem_mb`."
            )
        return (mem_mb - self.base_mb) * 10**6 // (self.bytes_each * max(values_each, 1))


DATA, TRAINING, EVALUATION = Appetite(250, 32), Appetite(550, 48), Appetite(500, 64)
# Where the size of the pieces changes no result, they hold at most this many values.
PIECE = 2**23
