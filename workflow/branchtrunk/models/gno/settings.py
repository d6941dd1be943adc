from typing import Annotated

import pydantic

from branchtrunk.config.settings import Count
from branchtrunk.models.anchors.options import AnchoredSettings


class Settings(AnchoredSettings):
    neighbours: Annotated[Count, pydantic.Field(ge=2, le=128)] = 10
    """The most nodes that a kernel integral reads."""
