"""Recognises a file in a results folder as ours by its name together with its content.

This decides where no manifest does: for specs, logs and checkpoints, for the results of releases before 0.4.0, and
for a copy that left out the hidden folders.
"""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from branchtrunk.ownership.checksums import has_checksum

LOG_HEADING = "This is the log of a branchtrunk job."
# Logs of releases before 0.4.0 have no heading, but one of these lines.
LOG_LINES = (
    rf"^({re.escape(LOG_HEADING)}|The work took [\d.]+ s\.$|\S+ \[[#.]+\] +\d+%|note: .* (starts again|goes on|fit in)"
    r'|error: (shard|generate|ingest|train|pinn|evaluate|select|figures|curves|summary|report)\b| +File ".*branchtrunk)'
)
FIGURE = r"(errors|labels|loss|calibration|costs|basis|rollout)\.png"
OUTPUT_FIGURE = r"(?:samples|extremes|rollout)_([\w-]+)(?:\.\d+)?\.png"


def is_recognised(file: Path, results: Path) -> bool:
    place = file.relative_to(results).as_posix()
    test = next((test for pattern, test in _TESTS.items() if re.fullmatch(pattern, place)), None)
    try:
        return bool(test and test(file))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def is_results_folder(folder: Path) -> bool:
    """Whether it is the default one, or a run has started to write there."""
    if folder.absolute() == Path("results").absolute():
        return True
    specs = folder / "specs"
    return specs.is_dir() and any(is_recognised(each, folder) for each in specs.rglob("*.json"))


def netcdf_attributes(file: Path) -> dict[str, Any]:
    """A file that is not NetCDF has none."""
    # Imported here, so that a plan that finds all its manifests does not wait for it.
    import netCDF4

    try:
        with netCDF4.Dataset(file) as dataset:
            return {name: dataset.getncattr(name) for name in dataset.ncattrs()}
    except (OSError, RuntimeError):
        return {}


def _starts(pattern: str) -> Callable[[Path], object]:
    def test(file: Path) -> object:
        with file.open("rb") as stream:
            return re.match(pattern.encode(), stream.read(4096), re.DOTALL)

    return test


def _has_keys(*keys: str) -> Callable[[Path], object]:
    return lambda file: isinstance(content := json.loads(file.read_bytes()), dict) and {*keys} <= {*content}


def _is_log(file: Path) -> object:
    text = file.read_text(encoding="utf-8", errors="replace")
    return not text or re.search(LOG_LINES, text, re.MULTILINE)


def _is_checkpoint(file: Path) -> bool:
    """It starts with a key, and with the checksum of what follows."""
    content = file.read_bytes()
    return content[32:64] == hashlib.sha256(content[64:]).digest()


def _is_beside(name: str, *keys: str) -> Callable[[Path], object]:
    """For a file that carries no mark of its own, and is written together with a description."""
    return lambda file: _has_keys(*keys)(file.with_name(name))


def _is_figure_of_output(file: Path) -> object:
    """A copy that a user has kept under a longer name is not named after an output."""
    model, stem = file.parents[1] / "best" / "model.json", re.sub(OUTPUT_FIGURE, r"\1", file.name)
    if model.exists() and not re.fullmatch(r"output\d+", stem):
        return _PNG(file) and stem in [field["name"] for field in json.loads(model.read_bytes())["layout"]["outputs"]]
    return _PNG(file)


def _is_models_code(file: Path) -> bool:
    """Only a model of the user's own has a copy of its code."""
    return json.loads(file.with_name("model.json").read_bytes())["settings"]["model"].endswith(".py")


_MODEL = r"[^/]+/(best|[^/]+/model|[^/]+/training/seed_\d+)"
# Users draw with Matplotlib too, but hardly at our 130 dpi, which is 0x13fe pixels to the metre.
_PNG = _starts(r".PNG.*Software\x00Matplotlib.*pHYs\x00\x00\x13\xfe")
# By the path within the results folder. The first pattern that fits decides.
_TESTS: dict[str, Callable[[Path], object]] = {
    r"specs/.+\.json": _has_keys("job", "code"),
    r"logs/.+\.log": _is_log,
    r"summary\.csv": _starts("study,variant,output,model,"),
    r"report\.html": _starts(".*<title>branchtrunk results</title>"),
    r"sweeps/[^/]+\.csv": _starts(r"study,variant,base,[^\n]*,relative_l2_mean,"),
    r"sweeps/[^/]+\.png": _PNG,
    r"[^/]+/data\.nc": lambda file: "branchtrunk_format" in netcdf_attributes(file),
    r"[^/]+/solver\.json": _has_keys("seconds_each"),
    r"[^/]+/shard_\d+_of_\d+\.npz": lambda file: _has_keys("job")(
        file.parents[1] / "specs" / "generate" / f"{file.parent.name}.json"
    ),
    rf"[^/]+/figures/{FIGURE}": _PNG,
    rf"[^/]+/figures/{OUTPUT_FIGURE}": _is_figure_of_output,
    r"[^/]+/paraview/(median|worst)(\.[^/]+)?(\.vtu|\.pvd|_times/\d+\.vtu)": has_checksum,
    r"[^/]+/pinn/(metrics\.json|predictions\.nc)": _is_beside("metrics.json", "samples", "seconds", "relative_l2"),
    r"[^/]+/best/selection\.json": _has_keys("best", "scores"),
    rf"{_MODEL}/(model\.json|weights\.safetensors)": _is_beside("model.json", "format", "settings", "layout"),
    rf"{_MODEL}/model\.py": _is_models_code,
    rf"{_MODEL}/trust\.(json|safetensors)": _is_beside("trust.json", "bands"),
    r"[^/]+/[^/]+/training/record\.json": _has_keys("best_seed", "histories"),
    r"[^/]+/[^/]+/checkpoint\.bin": _is_checkpoint,
    r"[^/]+/[^/]+/metrics\.json": _has_keys("model", "outputs", "seeds"),
    r"[^/]+/[^/]+/validation\.json": _has_keys("score"),
    r"[^/]+/[^/]+/predictions\.nc": lambda file: "branchtrunk_provenance" in netcdf_attributes(file),
}
