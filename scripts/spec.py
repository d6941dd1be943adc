"""Write a job's spec."""

import sys
from pathlib import Path

from branchtrunk.atomic import write_text

write_text(Path(sys.argv[1]), sys.argv[2])
