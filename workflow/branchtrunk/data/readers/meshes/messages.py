"""Turns what VTK says while it reads into errors: it reports a damaged file in a log, and returns what it has."""

import os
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
XDMF = re.compile(r"XDMF Error in .* line \d+ \((.*)\)")
# It is about a remark on an array that another program added, and not about the values.
HARMLESS = "Could not locate key"


@contextmanager
def refusing_warnings() -> Iterator[None]:
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("error", pv.InvalidMeshWarning)
        log, printed = Path(folder, "log"), Path(folder, "printed")
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
        vtkLogger.LogToFile(str(log), vtkLogger.TRUNCATE, vtkLogger.VERBOSITY_WARNING)
        try:
            with _printing_to(printed):
                yield
        finally:
            vtkLogger.EndLogToFile(str(log))
            vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_INFO)
            logged, said = (each.read_text(errors="replace") for each in (log, printed))
            for message in (" ".join(each.split()) for each in (*XDMF.findall(said), *LINE.findall(logged))):
                if not message.startswith(HARMLESS):
                    raise ValueError(message)
                _note(message)
            sys.stderr.write(said)


@contextmanager
def _printing_to(path: Path) -> Iterator[None]:
    """The libraries within VTK print their errors past its log."""
    usual = os.dup(2)
    with path.open("wb") as file:
        os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(usual, 2)
        os.close(usual)


@cache
def _note(message: str) -> None:
    print(f"note: VTK says: {message}", file=sys.stderr)
