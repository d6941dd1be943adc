"""The settings of a study whose data comes from the user's files."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from branchtrunk.config.settings import Listed, Names, Settings, Whole

Share = Annotated[float, Field(gt=0, lt=1)]


class Split(Settings):
    validation: Share = 0.1
    test: Share = 0.1
    calibration: Annotated[float, Field(ge=0, lt=1)] | None = None
    """By default a twentieth, and at least 20 samples, of a set of 200 or more. Otherwise none."""
    by: str = "random"
    """`random`, `order`, or the name of a variable that marks groups or names each sample's split."""
    seed: Whole = 0

    @model_validator(mode="after")
    def _leaves_training_samples(self) -> Self:
        if self.validation + self.test + (self.calibration or 0) >= 1:
            raise ValueError("the shares add up to 1 or more, which leaves nothing to train on.")
        return self

    @property
    def group_variable(self) -> str | None:
        return None if self.by in ("random", "order") else self.by


class Source(Settings):
    files: Names
    sample_dim: str
    inputs: Names
    outputs: Names
    coordinates: Annotated[tuple[str, ...], Listed] = ()
    """The variables that place a mesh's nodes, where the file does not say."""
    mesh: Literal["auto", "moving", "cloud"] = "auto"
    """For nodes that differ by sample: `moving` if node k is the same node in each, `cloud` if not."""
    exclude: Annotated[tuple[str, ...], Listed] = ()
    """The labels of samples to leave out."""
    split: Split = Split()

    @property
    def sampled(self) -> tuple[str, ...]:
        """The variables that every sample must have."""
        return tuple(dict.fromkeys(filter(None, (*self.inputs, *self.outputs, self.split.group_variable))))

    @model_validator(mode="after")
    def _inputs_are_not_outputs(self) -> Self:
        if both := [name for name in self.inputs if name in self.outputs]:
            raise ValueError(f"'{both[0]}' is both an input and an output.")
        return self
