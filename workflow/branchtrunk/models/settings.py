"""What every model states about itself, without importing torch."""

from typing import ClassVar

from branchtrunk.config.settings import Settings, Whole
from branchtrunk.data.layout import Field, Layout


class ModelSettings(Settings):
    iterative: ClassVar[bool] = False
    """Trained by the loop, from a seed. Otherwise fitted once, in closed form."""
    continuous: ClassVar[bool] = False
    """Takes any points, so they may differ by sample."""
    local: ClassVar[bool] = False
    """Treats all points of a grid alike. So it can run on a finer one."""

    model: str
    conditioning: bool = True
    """Scale the data, project the sensors on principal components, and give the trunk Fourier features."""
    labelled: Whole | None = None
    """Use the outputs of only this many training samples. By default all, or with `physics` none."""

    @property
    def informed(self) -> bool:
        """Whether it trains on the study's physics."""
        return False

    @property
    def label_free(self) -> bool:
        return self.informed and not self.labelled

    @property
    def priors(self) -> tuple[str, ...]:
        """Assumptions about the operator that published runs lack."""
        return ()

    @property
    def labelled_points(self) -> int | None:
        """How many points of each training sample the model may see, if not all."""
        return None

    @property
    def most_samples(self) -> int | None:
        """Of more training samples than this, it takes a random subset."""
        return None

    @property
    def augments(self) -> bool:
        return False

    @property
    def stationary(self) -> bool:
        """Whether it treats all places alike, so that a rough mean field would mislead it."""
        return self.local

    @property
    def processes(self) -> int:
        return 1

    def seconds(self, layout: Layout, samples: int) -> float:
        """Roughly what fitting one seed takes on one core. It sets a cluster job's time, and never a result."""
        return 1e-9 * min(samples, 4000) ** 3

    def megabytes(self, layout: Layout, samples: int) -> int:
        """Roughly what a fit holds beside the data."""
        return 48 * min(samples, 4000) ** 2 // 10**6

    def offered(self, samples: int) -> int:
        """How many of that many training samples `labelled` leaves it."""
        return min(self.labelled or samples, samples)

    def copies(self, layout: Layout, samples: int) -> int:
        """Of each training sample of isotropic data, each turned by another angle."""
        return 1

    def space(self, layout: Layout) -> Field | None:
        """For a model that reads inputs where they lie: the output whose coordinates place them."""
        return None

    def axes_in_space(self, field: Field, layout: Layout) -> dict[str, int]:
        """The axis of that space for each coordinate by which the field is placed in it."""
        return {}

    def adapted(self, layout: Layout) -> Layout:
        """With any further inputs that it reads, and only the symmetries that it uses."""
        return layout

    def scattered(self, field: Field) -> bool:
        """Whether an input's sensors may differ by sample, so that it is read as a set."""
        return field.on_cloud

    def suits(self, layout: Layout) -> bool:
        """Whether a study that lists no variants should try this one, given that it can take the data."""
        return True

    def refusal(self, layout: Layout) -> str | None:
        """Why the model cannot take this data, or None if it can."""
        for field in layout.outputs:
            if field.on_cloud and not self.continuous:
                return (
                    f"the points of '{field.name}' differ by sample. If node k is the same one in each, "
                    "set `mesh: moving`"
                )
        return None
