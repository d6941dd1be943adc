"""Makes the runs of docs/calculix.md with gmsh and CalculiX: a steel plate with a hole, which is pulled at one end."""

import csv
import random
import shutil
import subprocess
from pathlib import Path

RUNS = 40
STEP = """*MATERIAL, NAME=steel
*ELASTIC
210000, 0.3
*SOLID SECTION, ELSET=plate, MATERIAL=steel
*STEP
*STATIC
*BOUNDARY
fixed, 1, 3
pulled, 1, 1, {stretch}
*NODE FILE
U
*EL FILE
S
*END STEP
"""


def solve(folder: Path, radius: float, offset: float, stretch: float) -> None:
    folder.mkdir(parents=True)
    shape = ["-setnumber", "radius", str(radius), "-setnumber", "offset", str(offset)]
    subprocess.run(["gmsh", "-3", "-v", "1", *shape, "plate.geo", "-o", folder / "mesh.inp"], check=True)
    listed = (folder / "mesh.inp").read_text().partition("*NODE\n")[2].partition("*")[0]
    x = {line.split(",")[0]: float(line.split(",")[1]) for line in listed.splitlines()}
    deck = "*INCLUDE, INPUT=mesh.inp\n"
    for name, end in (("fixed", 0), ("pulled", 100)):
        deck += f"*NSET, NSET={name}\n" + "".join(f"{node},\n" for node in x if abs(x[node] - end) < 1e-6)
    (folder / "job.inp").write_text(deck + STEP.format(stretch=stretch))
    with (folder / "job.log").open("w") as log:
        subprocess.run(["ccx", "job"], cwd=folder, stdout=log, check=True)


if __name__ == "__main__":
    shutil.copy(Path(__file__).with_name("plate.geo"), ".")
    draw = random.Random(0).uniform
    with Path("params.csv").open("x", newline="") as file:
        table = csv.writer(file)
        table.writerow(["run", "radius (mm)", "offset (mm)", "stretch (mm)"])
        for run in range(1, RUNS + 1):
            values = round(draw(5, 12), 2), round(draw(-6, 6), 2), round(draw(0.02, 0.06), 4)
            solve(Path(f"runs/run_{run}"), *values)
            table.writerow([run, *values])
