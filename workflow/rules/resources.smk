# What each job asks of the machine or the scheduler. A job is named as in the plan, with wildcards.


from functools import cache

import psutil

from branchtrunk.cli.gpus import local_gpus


@cache
def share_machine():
    """Unless `--resources` says otherwise, local jobs share what this machine has."""
    for name, amount in {"mem_mb": int(0.8e-6 * psutil.virtual_memory().total), "gpu": len(local_gpus()) or 1}.items():
        if name not in workflow.global_resources.keys() and not on_cluster():
            workflow.register_resource(name, amount)


def last_of_data(wildcards):
    return f"{'generate' if plan.shards[wildcards.study] == 1 else 'join'}/{wildcards.study}"


def named(job, wildcards):
    # This is first called once the executor is known, and before any job's resources are.
    share_machine()
    return job(wildcards) if callable(job) else job.format(**wildcards)


def memory_of(job):
    return lambda wildcards, attempt: plan.needs[named(job, wildcards)].memory(attempt)


def minutes_of(job):
    return lambda wildcards, attempt: plan.needs[named(job, wildcards)].minutes(attempt)


def threads_of(job):
    return lambda wildcards: plan.needs[named(job, wildcards)].threads


def gpus_of(job):
    return lambda wildcards: plan.gpus(named(job, wildcards))


def group_of(job):
    return lambda wildcards: plan.group(named(job, wildcards))


def environment_of(job):
    return lambda wildcards: environment(plan.environment(named(job, wildcards)))


def room_of(job):
    """The memory that a job may fill. Here an estimate only paces the jobs, and must not make one stream or refuse."""

    def room(wildcards, resources):
        estimated = resources.mem_mb == plan.needs[named(job, wildcards)].memory(1)
        return workflow.global_resources["mem_mb"].value if estimated and not on_cluster() else resources.mem_mb

    return room


# With a limit on the rate of jobs, each finished job leaves a timer that wakes the scheduler every second from then on.
# In a run of 400 jobs that took an eighth of a core. No option lifts the default limit, which no run here comes near.
onstart:
    if (limit := workflow.scheduler.job_rate_limiter) and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
