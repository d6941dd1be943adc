"""Saves a training's state, so that the same command goes on from there and ends with the same bits."""

import hashlib
import json
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor

from branchtrunk.atomic import replacing
from branchtrunk.errors import Stopped
from branchtrunk.training.history import History

# Between saves, in seconds. It is longer where saving would take more than this share of the time.
INTERVAL, MOST_SHARE = 5, 0.02
DIGEST_BYTES = 32
State = Mapping[str, Tensor]


class Checkpoints:
    """One file for all the runs of the loop in a job: the pilot, and then each seed. Without a path, it keeps nothing.

    The file has the digest of its key, that of the rest, and the tensors in the safetensors format.
    """

    def __init__(self, path: Path | None = None, key: str = "", label: str = "", writes: bool = True) -> None:
        self.path, self._key, self._label, self._writes = (
            path,
            _digest(key.encode()),
            label,
            writes and path is not None,
        )
        self._tensors, self._run, self._stopping = self._read(), -1, False
        self._due = time.monotonic() + INTERVAL
        self.seconds = 0.0
        """That earlier attempts spent on the steps that were restored."""

    def begin(self, state: State, histories: list[History]) -> int:
        """The next run. If it was begun before, its tensors and histories are filled in. Returns the steps taken."""
        self._run += 1
        saved = {
            key.removeprefix(self._prefix): each for key, each in self._tensors.items() if key.startswith(self._prefix)
        }
        if not saved:
            return 0
        step, courses = json.loads(saved.pop("progress").numpy().tobytes())
        histories[:] = [History(**each) for each in courses]
        torch.set_rng_state(saved.pop("random"))
        if "cuda_random" in saved:
            torch.cuda.set_rng_state(saved.pop("cuda_random"))
        for name, each in saved.items():
            state[name].copy_(each)
        self.seconds += sum(each.seconds for each in histories)
        self._say(f"goes on from step {step} of run {self._run + 1}, in {self.path}.")
        return step

    def offer(self, step: int, state: State, histories: list[History]) -> None:
        """Saves if it is time, or if the job has been told to stop, and then stops it."""
        if not self._writes or not (self._stopping or time.monotonic() >= self._due):
            return
        assert self.path
        self.note(step, state, histories)
        start, content = time.monotonic(), save(self._tensors)
        with replacing(self.path) as scratch:
            scratch.write_bytes(self._key + _digest(content) + content)
        self._due = time.monotonic() + max(INTERVAL, (time.monotonic() - start) / MOST_SHARE)
        if self._stopping:
            raise Stopped(f"was told to stop, and saved step {step}. The same command goes on from there.")

    def note(self, step: int, state: State, histories: list[History]) -> None:
        """For the next save. A run that has ended needs only the weights that it kept."""
        if not self._writes:
            return
        progress = bytearray(json.dumps([step, [asdict(each) for each in histories]]).encode())
        tensors = {name: each.detach().to("cpu", copy=True).contiguous() for name, each in state.items()}
        tensors |= {"progress": torch.frombuffer(progress, dtype=torch.uint8), "random": torch.get_rng_state()}
        tensors |= {"cuda_random": torch.cuda.get_rng_state()} if any(each.is_cuda for each in state.values()) else {}
        self._tensors = {key: each for key, each in self._tensors.items() if not key.startswith(self._prefix)}
        self._tensors |= {self._prefix + name: each for name, each in tensors.items()}

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """SIGTERM, which schedulers send first, waits for the step to end."""
        if not self._writes or threading.current_thread() is not threading.main_thread():
            yield
            return
        usual = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, usual)

    @property
    def _prefix(self) -> str:
        return f"{self._run}/"

    def _read(self) -> dict[str, Tensor]:
        if not (self.path and self.path.exists()):
            return {}
        whole = self.path.read_bytes()
        key, digest, content = whole[:DIGEST_BYTES], whole[DIGEST_BYTES : 2 * DIGEST_BYTES], whole[2 * DIGEST_BYTES :]
        if digest != _digest(content):
            self._say(f"starts again, because the checkpoint {self.path} is damaged.")
        elif key != self._key:
            self._say(f"starts again, because {self.path} is of other settings, code, data or libraries.")
        else:
            return load(content)
        return {}

    def _say(self, text: str) -> None:
        if self._writes:
            print(f"note: {self._label} {text}", file=sys.stderr, flush=True)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
