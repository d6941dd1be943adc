"""What a config asks for: its studies, their variants, and a spec for every job.

A spec holds only the settings that its job uses, and a digest of the code that the job can reach. A job is
stale exactly when its spec or one of its input files has changed. Planning needs no torch and no generated data.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from branchtrunk.cli.choice import choose_variants, pinn_settings
from branchtrunk.cli.expansion import Choice, swept_studies, swept_variants
from branchtrunk.cli.fingerprint import Code, code_digest, digest, files_digest
from branchtrunk.cli.gpus import cluster_has_gpus, local_gpus
from branchtrunk.cli.resources import CUDA_MB, SMALL, Need, Size
from branchtrunk.config.lookup import PACKAGE, model_names, network_module, problem_module
from branchtrunk.config.own import ONE_FILE, faults_of, is_own
from branchtrunk.config.source import Source
from branchtrunk.config.studies import BRANCHES, combine
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.formats import BUILT_IN
from branchtrunk.data.writing.formats import NEEDS_EXTRA, has_pyvista
from branchtrunk.errors import UserError, about, listing
from branchtrunk.physics.source import Stated, find_physics
from branchtrunk.problems.shared.problem import BaseProblem, CostlyProblem

# `fit` imports these only for the models that the loop trains, and for those that train on the physics.
LOOP_MODULES = tuple(f"branchtrunk.training.{name}" for name in ("loop", "sizing", "checkpoints", "stored"))
PHYSICS_MODULES = ("branchtrunk.training.informed",)
# A trained model has a place for these, which only evaluation fills.
TRUST_MODULES = tuple(
    f"branchtrunk.surrogate.{name}" for name in ("trust", "bands", "novelty", "joint", "gaps", "mesh_features")
)
# Of work on one core. Starting a job takes a second or two.
SHARD_SECONDS, MOST_SHARDS = 20, 256
# A shard is held in memory.
SHARD_VALUES = 2**24


@dataclass(frozen=True)
class Physical:
    """Where a study's physics is stated, if anywhere."""

    stated: Stated = None
    code: Code = field(default_factory=Code)


class Plan:
    def __init__(
        self,
        defaults: Mapping[str, Any],
        user: Mapping[str, Any],
        scripts: Path,
        on_cluster: Callable[[], bool] = lambda: False,
        has_gpus: Callable[[], bool] = lambda: bool(local_gpus()),
        in_conda: bool = False,
    ) -> None:
        self.config, self._scripts, self._on_cluster = combine(defaults, user), scripts, on_cluster
        self._has_gpus, self._in_conda = has_gpus, in_conda
        self.studies: dict[str, list[str]] = {}
        """The variants of each study that is run."""
        self.files: dict[str, list[File]] = {}
        """Of the studies whose data is the user's."""
        self.shards: dict[str, int] = {}
        """Of the studies that are generated. With one, there is no job but `generate`."""
        self.pinns: list[str] = []
        """The studies that have the PINN baseline."""
        self.paraviews: list[str] = []
        """The studies that write test cases for ParaView."""
        self.notes: list[str] = []
        self.sweeps: dict[str, list[tuple[str, str]]] = {}
        """The studies and variants that each study with a `sweep` has become."""
        self.specs: dict[str, str] = {}
        """JSON for each job, by `<rule>`, `<rule>/<study>` or `<rule>/<study>/<variant>`."""
        self.needs: dict[str, Need] = {}
        """By the same names. A shard has that of its study's `generate`, and `join/<study>` joins the shards."""
        self._variants = {name: self.config.variant(name) for name in self.config.variants}
        self._digests: dict[tuple[Any, ...], str] = {}
        used = {base for name in self.config.run or () for _, _, base, _ in self._plan_sweep(name)}
        self.notes += [
            f"The variant '{name}' is not trained, because no study that is run lists it under `variants`."
            for name in user.get("variants") or {}
            if name not in {*used, *model_names(), *BRANCHES}
        ]
        self._add("summary", studies=list(self.studies.items()))
        template = digest((PACKAGE / "report" / "page.html.jinja").read_bytes())
        self._add(
            "report",
            studies=list(self.studies.items()),
            pinns=self.pinns,
            paraviews=self.paraviews,
            generated=[*self.shards],
            sweeps=[*self.sweeps],
            template=template,
        )

    def ingest_environment(self, study: str) -> str:
        formats = {file.format for file in self.files[study]}
        return "data" if formats <= {*BUILT_IN} else "formats"

    def plots(self, study: str) -> list[str]:
        settings = self.config.study(study)
        return [*settings.plots, *(["pinn"] if settings.pinn and "costs" in settings.plots else [])]

    def environment(self, job: str) -> str:
        """Of a job that generates or trains."""
        return (
            "torch-cuda" if self.gpus(job) else "torch" if self.needs[job].gpus or job.startswith("train/") else "data"
        )

    def gpus(self, job: str) -> int:
        device = self.config.device
        wanted = self.needs[job].gpus and device != "cpu"
        found = wanted and (device == "cuda" or (cluster_has_gpus() if self._on_cluster() else self._has_gpus()))
        return self.needs[job].gpus if found else 0

    def memory(self, job: str, attempt: int = 1) -> int:
        """The megabytes that the job asks for."""
        return self.needs[job].memory(attempt) + CUDA_MB * self.gpus(job) * 2 ** (attempt - 1)

    def group(self, job: str) -> str | None:
        """On a cluster, a study's small jobs run as one. Its data joins them only if no job between is left out."""
        rule, study, *_ = job.split("/")
        between = [f"train/{study}/{name}" for name in self.studies[study]]
        evaluations = [f"evaluate/{study}/{name}" for name in self.studies[study]]
        # A job that waits for a job outside, which waits for the group, could never start.
        # The figure of costs waits for the PINN, which is in no group.
        if "pinn" in self.plots(study):
            return None
        together = between + evaluations if rule in ("generate", "join", "ingest") else evaluations
        small = all(self.needs[each].seconds <= SMALL and not self.gpus(each) for each in (job, *together))
        return f"small_{study}" if small and self._on_cluster() else None

    def _plan_sweep(self, name: str) -> list[tuple[str, str, str, Choice]]:
        """For each variant of each study: the variant that it comes from, and its swept values."""
        members, keys = [], [*self.config.study(name).sweep]
        for study, (values, section) in swept_studies(self.config, name).items():
            self.config = self.config.model_copy(update={"studies": self.config.studies | {study: section}})
            members += [
                (study, variant, base, values | own) for variant, (base, own, _) in self._plan_study(study).items()
            ]
        if keys:
            self.sweeps[name] = [each[:2] for each in members]
            self._add(f"curves/{name}", keys=keys, members=members)
        return members

    def _plan_study(self, study: str) -> dict[str, tuple[str, Choice, Any]]:
        data, settings = self.config.data(study), self.config.study(study)
        with about(f"studies.{study}.data"):
            size, axes, physical = (self._plan_files if isinstance(data, Source) else self._plan_problem)(study, data)
        layout = size.layout
        if settings.physics:
            physical = Physical(settings.physics, Code.of(settings.physics))
        with about(f"studies.{study}"):
            physical = physical if find_physics(physical.stated, layout, axes) else Physical()
        swept = swept_variants(
            self.config, study, choose_variants(study, settings, self._variants, layout, bool(physical.stated))
        )
        known = self._variants | {name: each for name, (_, _, each) in swept.items()}
        variants = self.studies[study] = [*swept]
        if settings.sweep:
            choose_variants(
                study, settings.model_copy(update={"variants": variants}), known, layout, bool(physical.stated)
            )
        for name in variants:
            self._plan_variant(study, name, known[name], physical, size)
        if settings.pinn:
            model = pinn_settings(study, settings, layout, bool(physical.stated))
            code = self._model_code(model) + physical.code
            self._add(
                f"pinn/{study}",
                code,
                settings=model.model_dump(mode="json"),
                instances=settings.pinn.instances,
                physics=physical.stated,
            )
            self.pinns.append(study)
            self.needs[f"pinn/{study}"] = size.train(model, settings.pinn.instances)
        self._add(f"select/{study}", variants=variants)
        if "costs" in settings.plots and study not in self.shards:
            raise UserError(f"studies.{study}.plots: `costs` needs a problem, whose solver can be timed.")
        last = {base: name for name, (base, _, _) in swept.items()}
        self._add(f"figures/{study}", variants=variants, plots=self.plots(study), few=[*last.values()])
        self.needs |= {f"select/{study}": Need(), f"figures/{study}": size.evaluate(1)}
        self._plan_paraview(study, size, [known[name] for name in variants])
        return swept

    def _plan_paraview(self, study: str, size: Size, variants: list[Any]) -> None:
        """Unless the study says otherwise, it has the job if its outputs lie on a mesh or come from mesh files."""
        asked, layout = self.config.study(study).paraview, size.layout
        blocks = [block for field in layout.outputs for block in field.blocks if layout.labelled]
        from_meshes = any(file.is_mesh for file in self.files.get(study, ()))
        usual = any(from_meshes or block.kind != "axis" for block in blocks)
        if not (usual if asked is None else asked):
            return
        if not blocks:
            raise UserError(f"studies.{study}.paraview: it needs an output that has points and true values.")
        if self._in_conda or has_pyvista():
            self._add(f"paraview/{study}", trusted=any(is_own(each.model) for each in variants))
            self.paraviews.append(study)
            self.needs[f"paraview/{study}"] = size.paraview()
        elif asked:
            raise UserError(f"studies.{study}.paraview: writing these files {NEEDS_EXTRA}")
        else:
            self.notes.append(f"The study '{study}' gets no files for ParaView, since that {NEEDS_EXTRA}")

    def _plan_problem(self, study: str, problem: BaseProblem) -> tuple[Size, Mapping[str, Any], Physical]:
        with faults_of(problem.problem):
            layout, seconds = problem.layout(), problem.seconds
        size = Size(layout, sum(problem.samples.sizes))
        usual = min(max(round(seconds * size.samples / SHARD_SECONDS), size.values // SHARD_VALUES), MOST_SHARDS)
        self.shards[study] = max(1, min(self.config.study(study).shards or usual, len(problem.batches())))
        code, stated = Code.of(problem.problem, problem_module(problem.problem)), problem.model_dump(mode="json")
        self._add(f"generate/{study}", code, problem=stated)
        self.needs[f"generate/{study}"] = size.solve(seconds, self.shards[study], isinstance(problem, CostlyProblem))
        self.needs[f"join/{study}"] = size.ingest()
        return size, {name: axis.values for name, axis in problem.axes().items()}, Physical(stated, code)

    def _plan_files(self, study: str, source: Source) -> tuple[Size, Mapping[str, Any], Physical]:
        # Imported here, so that a run of built-in problems does not wait for xarray.
        from branchtrunk.data.ingestion.survey import source_files, survey

        files = self.files[study] = [file for each in source_files(source).values() for file in each]
        found, parts = survey(source, quick=True), [part for file in files for part in file.parts]
        readers = Code(tuple(sorted({file.reader for file in files})))
        self._add(f"ingest/{study}", readers, source=found.source.model_dump(mode="json"), files=files_digest(parts))
        size = Size(found.planned_layout(), found.cut_samples)
        self.needs[f"ingest/{study}"] = size.ingest()
        return size, found.axes, Physical()

    def _plan_variant(self, study: str, name: str, settings: Any, physical: Physical, size: Size) -> None:
        code, looped = self._model_code(settings), settings.iterative
        if beside := [*code.files][1:]:
            raise UserError(f"variants.{name}.model: {settings.model} imports {listing(beside)}. {ONE_FILE}")
        if looped and settings.auto and "effort" not in settings.model_fields_set:
            settings = settings.model_copy(
                update={"effort": float(self.config.study(study).effort or self.config.effort)}
            )
        seeds = self.config.study(study).seeds if looped else [0]
        taught = physical if settings.informed else Physical()
        self._add(
            f"train/{study}/{name}",
            code + taught.code,
            TRUST_MODULES + (() if looped else LOOP_MODULES) + (() if settings.informed else PHYSICS_MODULES),
            settings=settings.model_dump(mode="json"),
            seeds=seeds,
            physics=taught.stated,
        )
        self._add(f"evaluate/{study}/{name}", code + physical.code, trusted=bool(code.own), physics=physical.stated)
        self.needs[f"train/{study}/{name}"] = size.train(settings, len(seeds))
        self.needs[f"evaluate/{study}/{name}"] = size.evaluate(len(seeds))

    def _model_code(self, settings: Any) -> Code:
        return Code.of(settings.model, network_module(settings.model), type(settings).__module__)

    def _add(self, job: str, code: Code | None = None, without: tuple[str, ...] = (), **settings: Any) -> None:
        code = code or Code()
        key = (self._scripts / f"{job.partition('/')[0]}.py", code.modules, without)
        if key not in self._digests:
            self._digests[key] = code_digest(*key)
        own = {"own": code.own, "own_files": code.files} if code.own else {}
        self.specs[job] = json.dumps({"job": job, "code": self._digests[key], **own, **settings}, sort_keys=True)
