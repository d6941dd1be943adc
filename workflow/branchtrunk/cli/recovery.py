"""Clears up after a run that was killed, and finds results that were damaged since, so that the next run completes."""

import fcntl
from contextlib import suppress
from pathlib import Path
from typing import IO

from branchtrunk.cli.gpus import locked
from branchtrunk.surrogate.seal import MODEL, TRUST, is_whole

STATE = Path(".snakemake")
# By rule, the folder that it writes.
MODELS = {"train": "training", "evaluate": "model", "select": "best"}


def mark_alive() -> IO[str]:
    """Snakemake's own locks are files, which outlive a kill. Each run also holds a lock that ends with its process.

    If no other run holds that, their files are left over. The result must be kept for as long as the run lasts.
    """
    path = STATE / "branchtrunk.alive"
    if alone := locked(path):
        for each in (STATE / "locks").glob("*.lock"):
            if "results/" in each.read_text():
                each.unlink()
    file = alone or path.open("a")
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_SH)
    return file


def damaged(job: str) -> Path | None:
    """A model of the job's that was finished and is no longer whole. Only files that changed since are read."""
    rule, _, subject = job.partition("/")
    if rule not in MODELS or not (stamp := Path("results", subject, MODELS[rule], ".snakemake_timestamp")).exists():
        return None
    for folder in stamp.parent.glob("seed_*") if rule == "train" else [stamp.parent]:
        files = [folder / name for name in (*MODEL, *(() if rule == "train" else TRUST))]
        if not all(
            each.exists() and each.stat().st_mtime_ns <= stamp.stat().st_mtime_ns for each in files
        ) and not is_whole(folder):
            return folder
    return None
