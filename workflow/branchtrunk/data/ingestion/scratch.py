"""Holds arrays in a file without a name, which vanishes even if the job is killed."""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

import numpy as np

from branchtrunk.atomic import only_writing


class Readable(Protocol):
    """A temporary file has another type on each system."""

    def seek(self, offset: int, /) -> int: ...

    def readinto(self, buffer: memoryview, /) -> int: ...


@dataclass(frozen=True)
class Written:
    """An array in a scratch file."""

    file: Readable
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def read(self) -> np.ndarray:
        values = np.empty(self.shape, self.dtype)
        self.file.seek(self.offset)
        self.file.readinto(values.reshape(-1).view(np.uint8).data)
        return values


class Scratch:
    def __init__(self, beside: Path) -> None:
        """The file lies in the folder of an output, since the system's temporary folder is often held in memory."""
        self._beside = beside
        with only_writing(beside):
            beside.parent.mkdir(parents=True, exist_ok=True)
            self._file = TemporaryFile(dir=beside.parent)  # noqa: SIM115
        self._ends: dict[int, int] = {}
        """Where each array that is still needed ends, by its offset, in the order of the file."""

    def write(self, values: np.ndarray) -> Written:
        with only_writing(self._beside):
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(values.ravel().view(np.uint8).data)
            self._file.flush()
        self._ends[offset] = offset + values.nbytes
        return Written(self._file, offset, values.shape, values.dtype)

    def release(self, array: Written) -> None:
        """The file shrinks once all later arrays are released too."""
        self._ends.pop(array.offset, None)
        self._file.truncate(next(reversed(self._ends.values()), 0))

    def close(self) -> None:
        # Closing the buffer would try a failed write again.
        self._file.raw.close()
