from typing import Literal

from branchtrunk.config.settings import Count
from branchtrunk.data.layout import Layout
from branchtrunk.models.iterative import Depth, Steps, TrunkSettings, Width


class Settings(TrunkSettings):
    """A step costs `batch` times `points` passes through both networks, so all are small by default."""

    steps: Steps = 1500
    batch: Count = 32
    points: Count = 32
    width: Width = 48
    basis: Width = 48
    depth: Depth = 4
    """Gated layers of the branch."""
    trunk_depth: Depth = 1
    # Each output's two networks gate each other, so neither can be split or shared.
    combine: Literal["joint"] = "joint"
    trunk: Literal["separate"] = "separate"

    def rows(self, layout: Layout) -> int:
        return self.points
