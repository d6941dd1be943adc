"""The settings of the models that the training loop trains."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from branchtrunk.config.settings import Count, Positive, Whole
from branchtrunk.models.settings import ModelSettings

Width = Annotated[Count, Field(le=4096)]
Depth = Annotated[Count, Field(le=64)]
Steps = Annotated[Count, Field(le=10**8)]
Activation = Literal["silu", "gelu", "tanh", "relu"]


class IterativeSettings(ModelSettings):
    iterative: ClassVar[bool] = True

    steps: Steps = 3000
    batch: Count = 128
    """Samples in a step."""
    points: Count = 256
    """Points of each output in a step."""
    optimiser: Literal["soap", "adam"] = "soap"
    learning_rate: Positive = 1e-2
    schedule: Literal["linear", "constant"] = "linear"
    """`linear` warms up and then decays to zero."""
    loss: Literal["relative", "mse"] = "relative"
    keep: Literal["best", "last"] = "best"
    """The step whose weights are kept: the best on the validation set, or the last."""
    augment: bool = True
    """Apply the data's symmetries, if it declares any."""
    labels: Count | None = None
    """Train on this many random points of each sample, the same ones throughout."""
    pairs: Annotated[Count, Field(le=2**16)] | None = None
    """Score each step on this many random (sample, point) pairs, instead of `batch` by `points`."""

    @model_validator(mode="after")
    def _pairs_have_no_relative_error(self) -> Self:
        if self.pairs and self.loss != "mse":
            raise ValueError("`pairs` needs `loss: mse`, because a single pair has no relative error.")
        return self

    @property
    def labelled_points(self) -> int | None:
        return self.labels

    @property
    def augments(self) -> bool:
        # Pairs are drawn among the labelled points, and a symmetry would move those.
        return self.augment and not self.pairs


class BranchSettings(IterativeSettings):
    width: Width = 64
    depth: Depth = 5
    """Hidden layers of the branch."""
    basis: Width = 64
    activation: Activation = "silu"
    skip: bool = True
    """Add a linear map from the inputs to the coefficients."""

    @property
    def priors(self) -> tuple[str, ...]:
        return ("linear skip",) if self.skip else ()


class TrunkSettings(BranchSettings):
    continuous: ClassVar[bool] = True

    trunk_depth: Depth = 2
    frequencies: Annotated[Whole, Field(le=512)] = 8
    """Fourier features for each coordinate. A coarse axis gets only those that it resolves."""
