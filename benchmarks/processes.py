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
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def job(rule: str, **spec: object) -> list[str]:
    Path("spec.json").write_text(json.dumps({"job": rule} | spec))
    return [sys.executable, "-P", str(ROOT / f"scripts/{rule}.py"), "--spec", "spec.json", "--data", "data.nc"]


def measure(command: list[str]) -> dict[str, float]:
    """On one thread."""
    start, single = time.perf_counter(), os.environ | {"OMP_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *command], capture_output=True, text=True, check=False, env=single
    )
    if result.returncode:
        sys.exit(result.stderr)
    # Linux counts kilobytes.
    return {"seconds": time.perf_counter() - start, "megabytes": int(result.stdout) // 1024}
