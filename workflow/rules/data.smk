# Both sources of data end in the same file.


rule generate:
    input:
        spec="results/specs/generate/{study}.json",
    output:
        data="results/{study}/data.nc",
    log:
        "results/logs/generate/{study}.log",
    wildcard_constraints:
        study=one_of(study for study in plan.studies if study not in plan.files),
    conda:
        environment("data")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        run=script("scripts/generate.py"),
    shell:
        "{params.run} --spec {input.spec} --data {output.data} 2>&1 | tee {log} >&2"


rule ingest:
    input:
        spec="results/specs/ingest/{study}.json",
        files=lambda wildcards: [ancient(str(file)) for file in plan.files[wildcards.study]],
    output:
        data="results/{study}/data.nc",
    log:
        "results/logs/ingest/{study}.log",
    wildcard_constraints:
        study=one_of(plan.files),
    conda:
        lambda wildcards: environment(plan.ingest_environment(wildcards.study))
    threads: 1
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        run=script("scripts/ingest.py"),
    shell:
        "{params.run} --spec {input.spec} --data {output.data} 2>&1 | tee {log} >&2"
