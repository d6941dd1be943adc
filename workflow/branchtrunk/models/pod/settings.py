from typing import Literal

from branchtrunk.models.iterative import BranchSettings


class Settings(BranchSettings):
    modes: Literal["pod", "fourier"] = "pod"
    """The training outputs' POD modes, or the lowest sines and cosines."""
