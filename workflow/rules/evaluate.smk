# Each variant's best seed gets its error bars, the test set measures it, and the validation set chooses among them.


rule evaluate:
    input:
        spec="results/specs/evaluate/{study}/{variant}.json",
        data="results/{study}/data.nc",
        training=rules.train.output.training,
    output:
        model=directory("results/{study}/{variant}/model"),
        predictions="results/{study}/{variant}/predictions.nc",
        metrics="results/{study}/{variant}/metrics.json",
        validation="results/{study}/{variant}/validation.json",
    log:
        "results/logs/evaluate/{study}/{variant}.log",
    group:
        group_of("evaluate/{study}/{variant}")
    conda:
        environment("torch")
    threads: 1
    resources:
        mem_mb=memory_of("evaluate/{study}/{variant}"),
        runtime=minutes_of("evaluate/{study}/{variant}"),
    params:
        run=script("scripts/evaluate.py"),
        room=room_of("evaluate/{study}/{variant}"),
    shell:
        "{params.run} --spec {input.spec} --mem-mb {params.room} --data {input.data} --model {output.model}"
        " --training {input.training} --predictions {output.predictions} --metrics {output.metrics}"
        " --validation {output.validation} 2>&1 | tee {log} >&2"


rule select:
    input:
        spec="results/specs/select/{study}.json",
        validations=of_variants(rules.evaluate.output.validation),
        models=of_variants(rules.evaluate.output.model),
    output:
        best=directory("results/{study}/best"),
    log:
        "results/logs/select/{study}.log",
    group:
        group_of("select/{study}")
    conda:
        environment("data")
    threads: 1
    resources:
        mem_mb=memory_of("select/{study}"),
        runtime=minutes_of("select/{study}"),
    params:
        run=script("scripts/select.py"),
    shell:
        "{params.run} --spec {input.spec} --validations {input.validations} --models {input.models}"
        " --best {output.best} 2>&1 | tee {log} >&2"
