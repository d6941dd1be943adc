PYTHON ?= python3
BIN := .venv/bin

.PHONY: results setup test test-wheel test-slurm test-solvers lint docs smoke smoke-conda benchmark publish questions honesty

results: setup
	$(BIN)/snakemake --cores all
	@echo "The report is results/report.html, and its table is results/summary.csv."

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Installs the wheel outside the checkout, and runs the tutorial there.
test-wheel: setup
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && \
	$(BIN)/python -m build --wheel --outdir "$$home" && \
	$(PYTHON) -m venv "$$home/my env" && \
	"$$home/my env/bin/python" -m pip install --quiet --constraint constraints.txt "$$(ls "$$home"/*.whl)[export,formats]" && \
	BRANCHTRUNK_BIN="$$home/my env/bin" $(BIN)/pytest tests/pipeline/test_tutorial.py

# Installs and starts Debian's Slurm on this machine, which needs root, and runs the smoke config through it.
# Its plugin is removed again: with no controller, it slows every start of Snakemake.
test-slurm: setup
	trap '.ci/slurm stop; $(BIN)/pip uninstall --quiet --yes snakemake-executor-plugin-slurm' EXIT && .ci/slurm start && \
	$(BIN)/pip install --quiet --constraint constraints.txt snakemake-executor-plugin-slurm && \
	BRANCHTRUNK_TEST_SLURM=1 $(BIN)/pytest tests/pipeline/test_slurm.py tests/pipeline/test_gpu_jobs.py::test_slurms_plugin_submits_them_so

# Follows docs/calculix.md and docs/openfoam.md. Needs Debian's gmsh, calculix-ccx and openfoam.
test-solvers: setup
	BRANCHTRUNK_TEST_SOLVERS=1 $(BIN)/pytest -rP tests/pipeline/test_solvers.py

docs: setup
	$(BIN)/python -m branchtrunk.cli.reference > docs/settings.md
	$(BIN)/python benchmarks/tables

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

smoke: setup
	$(BIN)/snakemake --cores all --configfile config/smoke.yaml --directory build/smoke

# Needs `conda` on the PATH.
smoke-conda: setup
	$(BIN)/snakemake --cores all --configfile config/smoke.yaml --directory build/smoke-conda --sdm conda

.venv-peers/installed: benchmarks/peers/requirements.txt constraints.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --constraint constraints.txt --requirement benchmarks/peers/requirements.txt
	touch $@

benchmark: setup .venv-peers/installed
	$(BIN)/python benchmarks/time_to_accuracy.py --peers .venv-peers/bin/python -o results/published/time_to_accuracy.csv
	$(BIN)/python benchmarks/overhead.py . -o results/published/overhead.csv
	$(BIN)/python benchmarks/latency.py -o results/published/latency.csv
	$(BIN)/python benchmarks/features.py -o results/published/features.csv
	$(BIN)/python benchmarks/scaling.py -o results/published/scaling.csv
	$(BIN)/python benchmarks/scaling.py --meshes -o results/published/meshes.csv
	$(BIN)/python benchmarks/ingest.py -o results/published/ingest.csv
	$(BIN)/python benchmarks/out_of_core.py -o results/published/out_of_core.csv
	$(BIN)/python benchmarks/kills.py

# Compares reports with fresh runs, and regenerates that table of docs/results.md.
honesty: setup
	$(BIN)/python benchmarks/honesty.py -o results/published/honesty.csv
	$(BIN)/python benchmarks/tables

# Regenerates the table and the pictures that the docs show.
publish: setup
	$(BIN)/snakemake --cores all --configfile config/published.yaml
	cp results/summary.csv results/published/summary.csv
	cp results/burgers/figures/samples_u.png results/published/burgers.png
	cp results/heat/figures/extremes_u.png results/published/heat.png
	$(BIN)/python benchmarks/trust.py -o results/published/trust.csv
	$(BIN)/branchtrunk sweep results/reactor/best config/sweeps/reactor_draws.yaml -o results/reactor/draws
	cp results/reactor/draws/quantities.png results/published/reactor_draws.png
	$(BIN)/snakemake --cores all --configfile config/physics.yaml
	cp results/summary.csv results/published/physics.csv
	cp results/labels/figures/labels.png results/published/labels.png
	$(BIN)/python benchmarks/physics.py -o results/published/physics_costs.csv
	$(BIN)/snakemake --cores all --configfile config/geometry.yaml
	cp results/summary.csv results/published/geometry.csv
	cp results/aquifer/figures/extremes_head.png results/published/aquifer.png
	cp results/shallow_water/figures/rollout_height_next.png results/published/shallow_water.png

# Regenerates the figures and the tables of docs/questions.md.
questions: setup
	$(BIN)/snakemake --cores all --configfile config/questions.yaml
	$(BIN)/python benchmarks/questions.py
	$(BIN)/python benchmarks/tables
