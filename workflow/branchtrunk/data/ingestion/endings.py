"""With `times: last`, a run that stopped early would pass its state then for a result."""

import sys
from collections import Counter
from collections.abc import Mapping

from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.runs import last_number
from branchtrunk.errors import UserError, listing


def check_last_times(stated: Mapping[File, float | None], say: bool) -> None:
    """A steady run may stop early because it has converged, so only one that never left time 0 is refused."""
    ends = {run: end for run, end in stated.items() if end is not None}
    if not any(ends.values()):
        return
    if any(run.is_series for run in ends):
        # A folder with one file was not read as a series.
        ends |= {run: last_number(run.first) for run in stated if run not in ends and run.members}
    if unstarted := [run for run, end in ends.items() if not end]:
        raise UserError(f"{listing(unstarted)}: has only time 0, so it did not run. List it under `exclude`.")
    [(usual, count)] = Counter(float(f"{each:.5g}") for each in ends.values()).most_common(1)
    early = [run for run, end in ends.items() if float(f"{end:.5g}") < usual]
    if say and early and 2 * count > len(ends):
        print(f"note: most runs end at {usual:g}, but not {listing(early)}. Exclude any that failed.", file=sys.stderr)
