"""Makes the runs of docs/openfoam.md with icoFoam: a flow that starts from rest, and forms a vortex behind a step."""

import csv
import os
import random
import shutil
import subprocess
from pathlib import Path

RUNS = 40
# Debian's programs need this to find their settings. Other builds set it themselves.
ENVIRONMENT = {"WM_PROJECT_DIR": "/usr/share/openfoam", **os.environ}


def solve(folder: Path, speed: float, viscosity: float) -> None:
    shutil.copytree(Path(__file__).with_name("case"), folder)
    for name, word, value in (("0/U", "SPEED", speed), ("constant/transportProperties", "VISCOSITY", viscosity)):
        (folder / name).write_text((folder / name).read_text().replace(word, str(value)))
    for program in ("blockMesh", "icoFoam"):
        with (folder / f"log.{program}").open("w") as log:
            subprocess.run([program, "-case", folder], env=ENVIRONMENT, stdout=log, check=True)


if __name__ == "__main__":
    draw = random.Random(0).uniform
    with Path("params.csv").open("x", newline="") as file:
        table = csv.writer(file)
        table.writerow(["run", "speed (m/s)", "viscosity (m2/s)"])
        for run in range(1, RUNS + 1):
            values = round(draw(0.05, 0.15), 4), round(draw(5e-6, 2e-5), 8)
            solve(Path(f"runs/run_{run}"), *values)
            table.writerow([run, *values])
