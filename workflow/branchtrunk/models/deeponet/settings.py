from branchtrunk.models.iterative import Steps, TrunkSettings


class Settings(TrunkSettings):
    steps: Steps = 4000
    bounded_trunk: bool = False
    """Apply tanh to the trunk's last layer."""
