# What people read.


rule figures:
    input:
        spec="<results>/specs/figures/{study}.json",
        data="<results>/{study}/data.nc",
        best=rules.select.output.best,
        metrics=of_variants(rules.evaluate.output.metrics),
        predictions=of_variants(rules.evaluate.output.predictions),
        training=of_variants(rules.train.output.training),
        timings=timings,
    output:
        figures=report(
            directory("<results>/{study}/figures"),
            patterns=["{name}.png"],
            category="{study}",
            caption="captions/figures.rst",
            labels={"figure": "{name}"},
        ),
    log:
        "<results>/logs/figures/{study}.log",
    group:
        group_of("figures/{study}")
    conda:
        environment("figures")
    threads: 1
    resources:
        mem_mb=memory_of("figures/{study}"),
        runtime=minutes_of("figures/{study}"),
    params:
        run=script("scripts/figures.py"),
    shell:
        logged("{params.run} --spec {input.spec:q} --figures {output.figures:q}")


rule paraview:
    input:
        spec="<results>/specs/paraview/{study}.json",
        data="<results>/{study}/data.nc",
        best=rules.select.output.best,
    output:
        paraview=directory("<results>/{study}/paraview"),
    log:
        "<results>/logs/paraview/{study}.log",
    group:
        group_of("paraview/{study}")
    conda:
        environment("formats")
    threads: 1
    resources:
        mem_mb=memory_of("paraview/{study}"),
        runtime=minutes_of("paraview/{study}"),
    params:
        run=script("scripts/paraview.py"),
        room=room_of("paraview/{study}"),
    shell:
        logged(
            "{params.run} --spec {input.spec:q} --mem-mb {params.room} --data {input.data:q} --best {input.best:q}"
            " --paraview {output.paraview:q}"
        )


rule curves:
    input:
        spec="<results>/specs/curves/{sweep}.json",
        metrics=of_sweep(rules.evaluate.output.metrics),
    output:
        figure=report("<results>/sweeps/{sweep}.png", category="Sweeps", caption="captions/curves.rst"),
        table="<results>/sweeps/{sweep}.csv",
    log:
        "<results>/logs/curves/{sweep}.log",
    localrule: True
    conda:
        environment("figures")
    threads: 1
    resources:
        mem_mb=300,
        runtime=5,
    params:
        run=script("scripts/curves.py"),
    shell:
        logged("{params.run} --spec {input.spec:q} --figure {output.figure:q} --table {output.table:q}")


rule summary:
    input:
        spec="<results>/specs/summary.json",
        best=expand(rules.select.output.best, study=plan.studies),
        metrics=of_variants(rules.evaluate.output.metrics),
    output:
        summary=report("<results>/summary.csv", category="Summary", caption="captions/summary.rst"),
    log:
        "<results>/logs/summary.log",
    localrule: True
    conda:
        environment("data")
    threads: 1
    resources:
        mem_mb=200,
        runtime=5,
    params:
        run=script("scripts/summary.py"),
    shell:
        logged("{params.run} --spec {input.spec:q} --summary {output.summary:q}")


rule report:
    input:
        spec="<results>/specs/report.json",
        best=rules.summary.input.best,
        metrics=of_variants(rules.evaluate.output.metrics),
        figures=expand(rules.figures.output.figures, study=plan.studies),
        paraview=expand(rules.paraview.output.paraview, study=plan.paraviews),
        solvers=expand(rules.generate.output.solver, study=plan.shards),
        sweeps=expand(rules.curves.output.figure, sweep=plan.sweeps),
        pinns=expand(rules.pinn.output.pinn, study=plan.pinns),
    output:
        report=report("<results>/report.html", category="Summary", caption="captions/report.rst"),
    log:
        "<results>/logs/report.log",
    localrule: True
    conda:
        environment("figures")
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        run=script("scripts/report.py"),
    shell:
        logged("{params.run} --spec {input.spec:q} --report {output.report:q}")
