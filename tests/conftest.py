import torch
from hypothesis import settings

# The tests run in parallel, and their networks are tiny.
torch.set_num_threads(1)

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
