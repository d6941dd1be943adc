from typing import Annotated

import pydantic

from branchtrunk.config.settings import Count
from branchtrunk.models.anchors.options import AnchoredSettings


class Settings(AnchoredSettings):
    heads: Annotated[Count, pydantic.Field(le=64)] = 2
    """Of each attention."""
    experts: Annotated[Count, pydantic.Field(le=64)] = 2
    """The networks of a block, among which a gate chooses by position."""
