from typing import ClassVar, Literal

from branchtrunk.models.iterative import BranchSettings


class Settings(BranchSettings):
    continuous: ClassVar[bool] = True

    modes: Literal["pod", "fourier"] = "pod"
    """The training outputs' POD modes, or the lowest sines and cosines."""
