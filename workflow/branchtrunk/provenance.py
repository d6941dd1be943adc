"""What made a result. It names no host, user, path or time, so it is safe to share and changes no bit of a rerun."""

import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGES = ("branchtrunk", "netCDF4", "numpy", "pydantic", "scipy", "torch", "xarray")


def provenance(spec: dict[str, Any], data: str, **hardware: object) -> dict[str, Any]:
    """`data` is the digest of the samples that the job read."""
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        # A conda environment runs the package without installing it.
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return {
        "code": spec.get("code"),
        "own_code": sorted(spec.get("own_files", {}).values()),
        "data": data,
        "packages": versions,
        "hardware": {"system": f"{platform.system()} {platform.machine()}", "processor": _processor(), **hardware},
    }


def _processor() -> str:
    lines = listing.read_text().splitlines() if (listing := Path("/proc/cpuinfo")).exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
