# branchtrunk: data, training, evaluation and figures for operator learning. See docs/workflow.md.

from snakemake.utils import min_version

min_version("9.27")


report: "workflow/rules/captions/workflow.rst"


include: "workflow/rules/plan.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/spec.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/ownership.smk"


rule all:
    default_target: True
    input:
        rules.summary.output,
        rules.report.output,
        expand(rules.select.output, study=plan.studies),
        expand(rules.figures.output, study=plan.studies),
        expand(rules.paraview.output, study=plan.paraviews),
        # Snakemake rebuilds a deleted file only if a target asks for it.
        expand(rules.generate.output.data, study=plan.studies),
        expand(rules.curves.output, sweep=plan.sweeps),
        expand(rules.pinn.output, study=plan.pinns),
        *map(of_variants, [*rules.train.output, *rules.evaluate.output]),
