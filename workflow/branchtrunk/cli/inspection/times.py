"""Proposes which times to read, where the runs cannot be read at all of theirs."""

import numpy as np

from branchtrunk.cli.inspection.family import Family, open_families
from branchtrunk.config.reading import Reading
from branchtrunk.data.geometry.matching import NOISE
from branchtrunk.data.geometry.whole_mesh import is_mesh
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.formats import is_openfoam
from branchtrunk.data.reading.references import second_foam_time
from branchtrunk.data.reading.times import ONE_TIME, TIME
from branchtrunk.errors import UserError

LAST = "The runs have different times, or their meshes change in time. Assumed: only the last state of each matters."


def open_at_times(files: list[File]) -> tuple[list[Family], dict[str, object], list[str]]:
    """Return the families, the setting `times` if they need one, and a note on why."""
    choices: list[tuple[dict[str, object], list[str]]] = [({}, [])]
    if (case := next((each.path for each in files if is_openfoam(each.path)), None)) and (
        second := second_foam_time(case)
    ):
        choices.append(({"times": {"first": second}}, ["Time 0 is left out, since VTK cannot read its files."]))
    if any(each.format == "mesh" for each in files):
        choices.append(({"times": "last"}, [LAST]))
    errors: list[UserError] = []
    for settings, notes in choices:
        if notes == [LAST] and ONE_TIME not in str(errors[-1]):
            break
        try:
            families = open_families(files, Reading.parse(settings))
        except UserError as error:
            errors.append(error)
            continue
        if any(map(_times_differ, families)):
            return open_families(files, Reading(times="last")), {"times": "last"}, [LAST]
        return families, settings, notes
    raise errors[0]


def _times_differ(family: Family) -> bool:
    """A few runs that stopped early do not count. They are for the user to exclude."""
    stated = [part[TIME].values if TIME in part.dims else np.zeros(0) for part in family.parts]
    alike = [
        sum(ours.shape == each.shape and np.allclose(ours, each, rtol=NOISE, atol=0) for each in stated)
        for ours in stated
    ]
    return is_mesh(family.parts[0]) and 2 * max(alike) <= len(family.parts) > 1
