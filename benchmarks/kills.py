"""Kills a whole run with SIGKILL at random moments, runs it again, and compares its results with an unbroken run's.

It exits with 1 if any differ in a single bit.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = [str(Path(sys.executable).with_name("branchtrunk")), "run", "study.yaml"]
RESULTS = ("data.nc", "*/predictions.nc", "*/model/*", "*/training/seed_*/*", "best/*", "figures/*")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--kills", type=int, default=1, help="in each run")
    parser.add_argument("--steps", type=int, default=8000, help="for each of two seeds: enough for checkpoints")
    args, chance = parser.parse_args(), random.Random(0)
    study = {
        "data": {"problem": "burgers", "points": 32, "samples": {"train": 200}},
        "variants": "pod",
        "seeds": [0, 1],
    }
    config = {"studies": {"a": study}, "variants": {"pod": {"steps": args.steps}}}
    began = time.perf_counter()
    expected, _ = results(config, [])
    seconds, failed = time.perf_counter() - began, 0
    for run in range(args.runs):
        moments = [chance.uniform(run, run + 1) / args.runs * seconds / args.kills**0.5 for _ in range(args.kills)]
        found, resumed = results(config, moments)
        odd = sorted(str(name) for name in found.keys() | expected.keys() if found.get(name) != expected.get(name))
        print(
            f"killed after {', '.join(f'{each:.1f}' for each in moments)} s, {resumed} resumed: {odd or 'the same'}",
            flush=True,
        )
        failed += bool(odd)
    sys.exit(bool(failed))


def results(config: object, moments: list[float]) -> tuple[dict[Path, bytes], int]:
    """The files, scratch ones too, and how many of the attempts went on from a checkpoint."""
    with TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(json.dumps(config))
        resumed = 0
        for moment in (*moments, None):
            process = subprocess.Popen(
                COMMAND, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
            )
            with suppress(subprocess.TimeoutExpired):
                process.wait(moment)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            said = process.communicate()[0].decode()
            resumed += "goes on from step" in said
        if process.returncode:
            sys.exit(said)
        study = Path(folder, "results/a")
        paths = [path for pattern in (*RESULTS, "**/.*.part-*", "*/checkpoint.bin") for path in study.glob(pattern)]
        return {path.relative_to(study): path.read_bytes() if path.is_file() else b"" for path in paths}, resumed


if __name__ == "__main__":
    main()
