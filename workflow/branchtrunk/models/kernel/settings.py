from typing import Annotated, ClassVar

from pydantic import Field

from branchtrunk.config.settings import Count
from branchtrunk.models.settings import ModelSettings


class Settings(ModelSettings):
    """Kernel ridge regression. The kernel, its length scale and the penalty are chosen on the validation set."""

    continuous: ClassVar[bool] = True

    centres: Annotated[Count, Field(ge=2, le=20_000)] = 4000
    """At most this many training samples are used, drawn at random. The fit's time grows with its cube."""

    @property
    def most_samples(self) -> int:
        return self.centres
