from branchtrunk.models.iterative import Depth, Steps, TrunkSettings


class Settings(TrunkSettings):
    steps: Steps = 2500
    depth: Depth = 4
    """Gated layers of the branch."""
