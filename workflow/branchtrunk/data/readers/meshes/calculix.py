"""CalculiX results. Their reader keeps one step of each time, and gives 0 at the nodes that a result leaves out."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyvista as pv
from pyvista_frd import FRDReader

from branchtrunk.errors import UserError

# The heading of a result has its time, its count of nodes, the number of its step and its format, in fixed columns.
RESULT = re.compile(rb"(?m)^(  100C.{6})(.{12})(.{12})(.{22}(.{5}).{10}(.{2}).*\n -4  (\S+))")


def open_results(path: Path) -> tuple[Sequence[float], Callable[[int], pv.UnstructuredGrid]]:
    """Return the times, and a function that reads one of them."""
    content = path.read_bytes()
    if not content[-80:].rstrip().endswith(b"9999"):
        raise ValueError("it lacks its last line, 9999, so CalculiX did not finish it")
    results = [*RESULT.finditer(content)]
    if len({(float(each[2]), each[7]) for each in results}) < len(results):
        print(f"note: {path}: several steps have one time, so `time` counts its steps from 1.", file=sys.stderr)
        content = RESULT.sub(lambda each: each[1] + b"%12.5E" % int(each[5]) + each[3] + each[4], content)
        results = [*RESULT.finditer(content)]
        with TemporaryDirectory() as folder:
            (counted := Path(folder, path.name)).write_bytes(content)
            reader = FRDReader(counted)
    else:
        reader = FRDReader(path)

    def read(step: int) -> pv.UnstructuredGrid:
        if reader.time_values:
            reader.set_active_time_point(step)
        mesh = reader.read()
        for result in (each for each in results if np.isclose(float(each[2]), reader.active_time_value, 1e-9, 0)):
            if int(result[3]) < mesh.n_points:
                absent, name = ~np.isin(mesh["original_node_ids"], _nodes(result)), result[7].decode()
                for each in (each for each in mesh.point_data if each.partition("_")[0] == name):
                    mesh.point_data[each][absent] = np.nan
        return mesh

    return reader.time_values, read


def _nodes(result: re.Match[bytes]) -> list[int]:
    if (form := int(result[6])) > 1:
        raise UserError(f"its binary result {result[7].decode()} leaves out some nodes. Use *NODE FILE and *EL FILE.")
    lines = result.string[result.end() : result.string.index(b"\n -3", result.end())]
    return [int(each) for each in re.findall(rb"\n -1(.{%d})" % (10 if form else 5), lines)]
