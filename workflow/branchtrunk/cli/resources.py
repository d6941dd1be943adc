"""Estimates a job's memory and time from the sizes of the data and the model, before any data exists."""

from dataclasses import dataclass
from math import ceil

from branchtrunk.data.layout import Layout
from branchtrunk.memory import DATA, EVALUATION, PIECE, TRAINING
from branchtrunk.models.settings import ModelSettings

# A job under this many seconds costs a scheduler more than it costs a node, and runs in its study's group.
SMALL = 60
# To start a job, and to read and scale one value.
START_SECONDS, VALUE_SECONDS = 5, 1e-7
# The estimates are for a slow core, but a job that runs out of time has waited in the queue for nothing.
SPARE_TIME, SPARE_MEMORY = 3, 1.25
# The host memory that CUDA's libraries and context take, in each process that uses a GPU.
CUDA_MB = 2000
VTK_MB = 250


@dataclass(frozen=True)
class Need:
    mem_mb: int = 200
    seconds: float = 1
    gpus: int = 0
    """If there are any."""
    threads: int = 1

    def memory(self, attempt: int) -> int:
        return ceil(SPARE_MEMORY * self.mem_mb / 50) * 50 * 2 ** (attempt - 1)

    def minutes(self, attempt: int) -> int:
        return ceil(SPARE_TIME * self.seconds / 60 + 1) * 2 ** (attempt - 1)


@dataclass(frozen=True)
class Size:
    """Of a study."""

    layout: Layout
    samples: int

    @property
    def values(self) -> int:
        return self.samples * self.layout.values

    def ingest(self) -> Need:
        return Need(DATA.megabytes(self.values) + 250, START_SECONDS + 10 * VALUE_SECONDS * self.values)

    def solve(self, seconds_each: float, shards: int, costly: bool) -> Need:
        memory = (TRAINING if costly else DATA).megabytes(self.values / shards) + 250
        return Need(memory, START_SECONDS + seconds_each * self.samples / shards, int(costly))

    def train(self, settings: ModelSettings, seeds: int) -> Need:
        values = self.values * settings.copies(self.layout, self.samples)
        memory = settings.processes * (TRAINING.megabytes(values) + settings.megabytes(self.layout, self.samples))
        seconds = START_SECONDS + 10 * VALUE_SECONDS * values + seeds * settings.seconds(self.layout, self.samples)
        return Need(memory, seconds, settings.processes * settings.iterative, settings.processes)

    def evaluate(self, seeds: int) -> Need:
        held = max(min(self.values, PIECE), 8 * self.layout.values)
        return Need(EVALUATION.megabytes(held) + 200, START_SECONDS + (2 + seeds) * VALUE_SECONDS * self.values)

    def paraview(self) -> Need:
        """It predicts the test set once more, and loads VTK."""
        need = self.evaluate(1)
        return Need(need.mem_mb + VTK_MB, need.seconds)
