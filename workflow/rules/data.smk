# Both sources of data end in the same file.


rule shard:
    input:
        spec="results/specs/generate/{study}.json",
    output:
        solved=temp("results/{study}/shard_{shard}_of_{shards}.npz"),
    log:
        "results/logs/shard/{study}/{shard}_of_{shards}.log",
    wildcard_constraints:
        shard=r"\d+",
        shards=r"\d+",
    conda:
        environment_of("generate/{study}")
    threads: 1
    resources:
        mem_mb=memory_of("generate/{study}"),
        runtime=minutes_of("generate/{study}"),
        gpu=gpus_of("generate/{study}"),
    params:
        run=script("scripts/shard.py", "--device", plan.config.device),
    shell:
        "{params.run} --spec {input.spec} --gpus {resources.gpu} --shard {wildcards.shard} --shards {wildcards.shards}"
        " --solved {output.solved} 2>&1 | tee {log} >&2"


rule generate:
    input:
        spec="results/specs/generate/{study}.json",
        shards=of_shards(rules.shard.output.solved),
    output:
        data="results/{study}/data.nc",
        solver="results/{study}/solver.json",
    log:
        "results/logs/generate/{study}.log",
    wildcard_constraints:
        study=one_of(plan.shards),
    group:
        group_of(last_of_data)
    conda:
        environment_of(last_of_data)
    threads: 1
    resources:
        mem_mb=memory_of(last_of_data),
        runtime=minutes_of(last_of_data),
        gpu=gpus_of(last_of_data),
    params:
        run=script("scripts/generate.py", "--device", plan.config.device),
        room=room_of(last_of_data),
    shell:
        "{params.run} --spec {input.spec} --mem-mb {params.room} --gpus {resources.gpu} --shards {input.shards} --data {output.data}"
        " --solver {output.solver} 2>&1 | tee {log} >&2"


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
    group:
        group_of("ingest/{study}")
    conda:
        lambda wildcards: environment(plan.ingest_environment(wildcards.study))
    threads: 1
    resources:
        mem_mb=memory_of("ingest/{study}"),
        runtime=minutes_of("ingest/{study}"),
    params:
        run=script("scripts/ingest.py"),
        room=room_of("ingest/{study}"),
    shell:
        "{params.run} --spec {input.spec} --mem-mb {params.room} --data {output.data} 2>&1 | tee {log} >&2"
