"""Runs a command, or one of the pipeline's jobs, and measures it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("branchtrunk"))
# A child counts the memory of the process that forks it, so a small one stands between.
MEASURE = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def job(rule: str, **spec: object) -> list[str]:
    """The working folder stands for the results, in which a job expects its spec."""
    path = Path(f"specs/{rule}.json")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"job": rule} | spec))
    return [sys.executable, "-P", str(ROOT / f"scripts/{rule}.py"), "--spec", str(path), "--data", "data.nc"]


def measure(command: list[str]) -> dict[str, float]:
    """Return the wall time and the peak memory."""
    return {key: each for key, each in usage(command).items() if key != "cpu_seconds"}


def usage(command: list[str]) -> dict[str, float]:
    """On one thread."""
    start, single = time.perf_counter(), os.environ | {"OMP_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *command], capture_output=True, text=True, check=False, env=single
    )
    if result.returncode:
        sys.exit(result.stderr)
    seconds, (peak, cpu) = time.perf_counter() - start, result.stdout.split()
    # Linux counts kilobytes.
    return {"seconds": seconds, "cpu_seconds": float(cpu), "megabytes": int(peak) // 1024}
