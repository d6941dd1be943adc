# Checks the config, and gives the other rules what they share.

import re
import shlex
import sys
import time
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

ROOT = Path(str(workflow.current_basedir)).resolve().parents[1]
# A wheel has the workflow inside the package. A checkout has the package inside the workflow.
LIBRARY = ROOT / "workflow" if (ROOT / "workflow/branchtrunk").is_dir() else ROOT.parents[1]
sys.path.insert(0, str(LIBRARY))

from branchtrunk.cli.plan import Plan
from branchtrunk.cli.recovery import damaged, mark_alive
from branchtrunk.config.studies import NAME, read_config
from branchtrunk.errors import UserError, suggestion


def on_cluster():
    """Snakemake chooses the executor after it has read the rules, so only their functions may ask.

    A dry run hides the executor. Then a number of jobs, which one that submits them must have, stands for it.
    """
    submits = workflow.resource_settings.nodes is not None if workflow.dryrun else not workflow.local_exec
    return submits or not workflow.is_main_process


# The defaults are not a `configfile:`. Snakemake would merge a user's study into a built-in one of its name.
try:
    plan = Plan(read_config(ROOT / "config/config.yaml"), config, ROOT / "scripts", on_cluster)
except UserError as error:
    raise WorkflowError(str(error)) from None
for note in plan.notes:
    logger.warning(note)


# Snakemake notices new params through its records in .snakemake/, which copied results lack. So a spec that
# is out of date also depends on this file, which is newer than everything and never has the same content.
NOW = Path(".snakemake/branchtrunk.now")
NOW.parent.mkdir(exist_ok=True)
if workflow.is_main_process:
    NOW.write_text(str(time.time_ns()))
    ALIVE = mark_alive()


def now_if_outdated(wildcards):
    if wildcards.job not in plan.specs:
        raise WorkflowError(f"This config has no job '{wildcards.job}'. {suggestion(wildcards.job, plan.specs)}")
    written = Path(rules.spec.output[0].format(job=wildcards.job))
    outdated = written.is_file() and written.read_bytes() != plan.specs[wildcards.job].encode()
    if folder := damaged(wildcards.job):
        logger.warning(f"note: {folder} is damaged, and is made again.")
    outdated |= bool(folder)
    return str(NOW) if outdated else ancient(str(NOW))


def job_path(in_conda):
    """Beside an installed package lie the host's other packages, which must not reach a conda environment."""
    if not in_conda or LIBRARY == ROOT / "workflow":
        return LIBRARY
    link = Path(".snakemake/branchtrunk.path/branchtrunk").absolute()
    if link.resolve() != LIBRARY / "branchtrunk":
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(LIBRARY / "branchtrunk")
    return link.parent


def script(path, *arguments):
    """The command that runs a script on exactly the job's threads."""
    in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    # -P keeps scripts/ off the path, where select.py would hide the standard module.
    python = ["python", "-s", "-P"] if in_conda else [sys.executable, "-P"]
    # Snakemake does not compare params that depend on `threads`, so moving the checkout, or choosing
    # another device, reruns nothing.
    return lambda wildcards, threads: shlex.join(
        ["env", f"PYTHONPATH={job_path(in_conda)}", *python, str(ROOT / path), *arguments]
    )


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
