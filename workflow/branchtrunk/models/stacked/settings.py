from typing import Annotated, Literal

from pydantic import Field

from branchtrunk.config.settings import Count
from branchtrunk.models.iterative import Steps, TrunkSettings, Width


class Settings(TrunkSettings):
    steps: Steps = 2500
    width: Width = 32
    basis: Width = 16
    """For each pair. With `form: coefficients`, the number of branches."""
    form: Literal["pairs", "coefficients"] = "pairs"
    """A sum of branch–trunk pairs, or one branch for each coefficient and one trunk."""
    stack: Annotated[Count, Field(le=256)] = 3
    """The number of pairs."""
