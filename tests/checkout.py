"""A copy of the workflow that a test may edit and run."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from making import ROOT


@dataclass
class Checkout:
    root: Path

    @classmethod
    def create(cls, root, config):
        for name in ("workflow", "scripts", "config", "envs", "profiles"):
            shutil.copytree(ROOT / name, root / name)
        shutil.copy(ROOT / "Snakefile", root)
        (root / "study.yaml").write_text(yaml.safe_dump(config))
        return cls(root)

    def copy(self, root):
        # The order of the files' times is kept, which is all that Snakemake reads from them.
        return Checkout(shutil.copytree(self.root, root))

    def snakemake(self, *options, check=True):
        command = [sys.executable, "-m", "snakemake", "--configfile", "study.yaml", "--cores", "2", *options]
        result = subprocess.run(command, cwd=self.root, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert (result.returncode == 0) == check, result.stdout
        return result.stdout

    def jobs(self, *options):
        """The jobs of a run, named as their logs are, without those that write specs."""
        logs = re.findall(r"^ +log: results/logs/(.+)\.log$", self.snakemake(*options), re.MULTILINE)
        return {log for log in logs if not log.startswith("spec/")}

    def stale(self):
        return self.jobs("--dry-run")

    def append(self, path, text="\nEDITED = True\n"):
        with (self.root / path).open("a") as file:
            file.write(text)

    def configure(self, change):
        config = yaml.safe_load((self.root / "study.yaml").read_text())
        change(config)
        (self.root / "study.yaml").write_text(yaml.safe_dump(config))


BIN = os.environ.get("BRANCHTRUNK_BIN", str(Path(sys.executable).parent))


def shell(commands, folder, check=True):
    environment = os.environ | {"PATH": BIN + os.pathsep + os.environ["PATH"]}
    result = subprocess.run(["bash", "-ec", commands], cwd=folder, env=environment, text=True, capture_output=True)
    assert (result.returncode == 0) == check, result.stdout + result.stderr
    return result
