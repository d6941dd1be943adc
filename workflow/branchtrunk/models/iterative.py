"""The settings of the models that the training loop trains."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from branchtrunk.config.settings import Count, Effort, Positive, Whole
from branchtrunk.models.settings import ModelSettings

Width = Annotated[Count, Field(le=4096)]
Depth = Annotated[Count, Field(le=64)]
Steps = Annotated[Count, Field(le=10**8)]
AUTO = ("steps", "width", "basis", "weight_decay")
Activation = Literal["silu", "gelu", "tanh", "relu"]


class IterativeSettings(ModelSettings):
    iterative: ClassVar[bool] = True

    steps: Steps = 3000
    """Of training. Work is never counted in seconds, so a result does not depend on the machine."""
    batch: Count = 128
    """Samples in a step."""
    points: Count = 256
    """Points of each output in a step."""
    optimiser: Literal["soap", "adam"] = "soap"
    """SOAP is Adam in the eigenbasis of each layer's gradient covariances."""
    learning_rate: Positive = 1e-2
    """At its peak."""
    weight_decay: Annotated[float, Field(ge=0)] = 0
    """Decoupled, and multiplied by the learning rate."""
    schedule: Literal["linear", "constant"] = "linear"
    """`linear` warms up and then decays to zero."""
    loss: Literal["relative", "mse"] = "relative"
    """The guarded relative L2 error, or the mean square error."""
    keep: Literal["best", "last"] = "best"
    """The step whose weights are kept: the best on the validation set, or the last."""
    augment: bool = True
    """Apply the data's symmetries, if it declares any."""
    labels: Count | None = None
    """Train on this many random points of each sample, the same ones throughout."""
    pairs: Annotated[Count, Field(le=2**16)] | None = None
    """Score each step on this many random (sample, point) pairs. It needs `loss: mse`, and turns `augment` off."""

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
    """Of the hidden layers."""
    depth: Depth = 5
    """Hidden layers of the branch."""
    basis: Width = 64
    """The number of basis functions."""
    activation: Activation = "silu"
    """Of the hidden layers."""
    skip: bool = True
    """Add a linear map from the inputs to the coefficients."""
    effort: Effort = 1
    """Scales the training time of a variant whose sizes are left open."""
    auto: tuple[Literal["steps", "width", "basis", "weight_decay"], ...] = ()
    """The sizes that were left open. Until training chooses them, they hold the usual values."""

    @model_validator(mode="before")
    @classmethod
    def _open_sizes(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "auto" in given:
            return given
        auto = [name for name in AUTO if given.get(name) in (None, "auto")]
        return {key: value for key, value in given.items() if key not in auto} | {"auto": auto}

    @property
    def priors(self) -> tuple[str, ...]:
        return ("linear skip",) if self.skip else ()


class TrunkSettings(BranchSettings):
    continuous: ClassVar[bool] = True

    trunk_depth: Depth = 2
    """Hidden layers of the trunk."""
    frequencies: Annotated[Whole, Field(le=512)] = 8
    """Fourier features for each coordinate. A coarse axis gets only those that it resolves."""
