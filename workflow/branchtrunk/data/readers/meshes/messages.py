"""Turns what VTK says while it reads into errors: it reports a damaged file in a log, and returns what it has."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pyvista as pv
from vtkmodules.vtkCommonCore import vtkLogger

LINE = re.compile(r"(?s)(?:ERR|WARN)\| (?:\w+ \(\w+\): )?(.*?)(?=\n\d{4}-\d\d-\d\d |\Z)")
# It is about a remark on an array that another program added, and not about the values.
HARMLESS = "Could not locate key"


@contextmanager
def refusing_warnings() -> Iterator[None]:
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("error", pv.InvalidMeshWarning)
        log = Path(folder, "log")
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
        vtkLogger.LogToFile(str(log), vtkLogger.TRUNCATE, vtkLogger.VERBOSITY_WARNING)
        try:
            yield
        finally:
            vtkLogger.EndLogToFile(str(log))
            vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_INFO)
            for message in (" ".join(each.split()) for each in LINE.findall(log.read_text(errors="replace"))):
                if not message.startswith(HARMLESS):
                    raise ValueError(message)
                _note(message)


@cache
def _note(message: str) -> None:
    print(f"note: VTK says: {message}", file=sys.stderr)
