from branchtrunk.models.iterative import TrunkSettings


class Settings(TrunkSettings):
    bounded_trunk: bool = False
    """Apply tanh to the trunk's last layer."""
