from typing import ClassVar

from branchtrunk.models.settings import ModelSettings


class Settings(ModelSettings):
    """Ridge regression from all sensors to all points. The penalty is chosen on the validation set."""

    continuous: ClassVar[bool] = True
