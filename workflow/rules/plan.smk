# Checks the config, and gives the other rules what they share.

import hashlib
import os
import re
import shlex
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

ROOT = Path(str(workflow.current_basedir)).resolve().parents[1]
# A wheel has the workflow inside the package. A checkout has the package inside the workflow.
LIBRARY = ROOT / "workflow" if (ROOT / "workflow/branchtrunk").is_dir() else ROOT.parents[1]
sys.path.insert(0, str(LIBRARY))

from branchtrunk.atomic import check_writable, writing
from branchtrunk.cli.gpu_probe import why_unusable
from branchtrunk.cli.gpus import local_gpus
from branchtrunk.cli.plan import Plan
from branchtrunk.cli.recovery import damaged, mark_alive
from branchtrunk.config.studies import NAME, read_config
from branchtrunk.errors import UserError, suggestion
from branchtrunk.ownership.recognition import LOG_HEADING

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# Snakemake reads these in a path as a wildcard or as a path variable, and has no way to escape them.
RESERVED_IN_PATHS = re.compile(r"[{}<]")
# The rules' commands are written for bash, which Snakemake chooses by itself on other systems.
if os.name == "nt":
    shell.executable("bash")


@contextmanager
def refusals():
    try:
        yield
    except UserError as error:
        raise WorkflowError(str(error)) from None


def on_cluster():
    """Snakemake chooses the executor after it has read the rules, so only their functions may ask.

    A dry run hides the executor. Then a number of jobs, which one that submits them must have, stands for it.
    """
    submits = workflow.resource_settings.nodes is not None if workflow.dryrun else not workflow.local_exec
    return submits or not workflow.is_main_process


@cache
def has_gpus():
    """Whether local jobs can use a GPU. In conda they get a torch with CUDA, whichever this Python has."""
    if not local_gpus():
        return False
    if reason := not IN_CONDA and why_unusable(local_gpus()):
        logger.warning(f"note: nvidia-smi lists a GPU, but torch cannot use it ({reason}). Jobs run on the CPU.")
        os.environ.update(CUDA_VISIBLE_DEVICES="")
    return not reason


def usable_path(folder):
    """The folder as a rule can name it. If its own name would be misread, this is a link to it."""
    if not RESERVED_IN_PATHS.search(name := folder.as_posix()) and not name.startswith("-"):
        return name if folder.parts else Path.cwd().as_posix()
    link = Path(".snakemake/branchtrunk.links", hashlib.sha256(os.fsencode(folder)).hexdigest()[:12])
    with refusals(), writing(folder):
        if not os.path.lexists(folder):
            folder.mkdir(parents=True)
        if link.resolve() != folder.resolve():
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(folder.resolve(), target_is_directory=True)
    return link.as_posix()


# The defaults are not a `configfile:`. Snakemake would merge a user's study into a built-in one of its name.
with refusals():
    plan = Plan(read_config(ROOT / "config/config.yaml"), config, ROOT / "scripts", on_cluster, has_gpus, IN_CONDA)
for note in plan.notes:
    logger.warning(note)


# Snakemake notices new params through its records in .snakemake/, which copied results lack. So a spec that
# is out of date also depends on this file, which is newer than everything and never has the same content.
NOW = Path(".snakemake/branchtrunk.now")
NOW.parent.mkdir(exist_ok=True)
if workflow.is_main_process:
    with refusals(), writing(NOW):
        NOW.write_text(str(time.time_ns()))


pathvars:
    results=usable_path(plan.config.results_folder),


def now_if_outdated(wildcards):
    if wildcards.job not in plan.specs:
        raise WorkflowError(f"This config has no job '{wildcards.job}'. {suggestion(wildcards.job, plan.specs)}")
    written = Path(rules.spec.output[0].format(job=wildcards.job))
    outdated = written.is_file() and written.read_bytes() != plan.specs[wildcards.job].encode()
    if folder := damaged(RESULTS, wildcards.job):
        logger.warning(f"note: {folder} is damaged, and is made again.")
    outdated |= bool(folder)
    return str(NOW) if outdated else ancient(str(NOW))


def job_path():
    """Beside an installed package lie the host's other packages, which must not reach a conda environment."""
    if not IN_CONDA or LIBRARY == ROOT / "workflow":
        return LIBRARY
    link = Path(".snakemake/branchtrunk.path/branchtrunk").absolute()
    if link.resolve() != LIBRARY / "branchtrunk":
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(LIBRARY / "branchtrunk")
    return link.parent


def script(path, *arguments):
    """The command that runs a script on exactly the job's threads."""
    # -P keeps scripts/ off the path, where select.py would hide the standard module.
    python = ["python", "-s", "-P"] if IN_CONDA else [sys.executable, "-P"]
    # Snakemake does not compare params that depend on `threads`, so moving the checkout, or choosing
    # another device, reruns nothing.
    return lambda wildcards, threads: shlex.join(
        ["env", f"PYTHONPATH={job_path()}", *python, str(ROOT / path), *arguments]
    )


def logged(command):
    """The heading marks the log as ours. If the disk cannot take it, the job says what else it cannot write."""
    return f"echo {shlex.quote(LOG_HEADING)} > {{log:q}} || true; {command} 2>&1 | tee -a {{log:q}} >&2"


def files_of_study(wildcards):
    """The spec has the digest of all these files, so one that Snakemake cannot name is left out."""
    return [ancient(str(file)) for file in plan.files[wildcards.study] if not RESERVED_IN_PATHS.search(str(file))]


def environment(name):
    return str(ROOT / "envs" / f"{name}.yaml")


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def of_variants(pattern):
    """The file of each variant of the job's study, or of all studies."""
    return lambda wildcards: [
        pattern.format(study=study, variant=variant)
        for study, variants in plan.studies.items()
        for variant in variants
        if wildcards.get("study", study) == study
    ]


def of_sweep(pattern):
    return lambda wildcards: [
        pattern.format(study=study, variant=variant) for study, variant in plan.sweeps[wildcards.sweep]
    ]


def timings(wildcards):
    """What the figure of costs reads, if the job's study has it."""
    files = {"costs": rules.generate.output.solver, "pinn": rules.pinn.output.pinn}
    return [files[each].format(**wildcards) for each in plan.plots(wildcards.study) if each in files]


def of_shards(pattern):
    """The files of the job's study, or none if one job solves it all."""
    return lambda wildcards: [
        pattern.format(study=wildcards.study, shard=shard + 1, shards=shards)
        for shards in [plan.shards[wildcards.study]]
        for shard in range(shards if shards > 1 else 0)
    ]


wildcard_constraints:
    study=one_of(plan.studies),
    variant=NAME,
