"""What tells how far a prediction can be trusted, and its two files in a model's folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save

from branchtrunk.atomic import write_json
from branchtrunk.surrogate.bands import Band
from branchtrunk.surrogate.novelty import Familiar
from branchtrunk.surrogate.seal import KEY, TRUST, is_sealed, seal


@dataclass(frozen=True)
class Trust:
    inputs: list[Familiar]
    threshold: float
    """The distance beyond which a sample is flagged."""
    bands: list[Band]
    """For each output, or none without labels."""

    def describe(self, rows: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's distance from the training set by its worst measure, and its size by its first."""
        measures = [each(values) for each, values in zip(self.inputs, rows, strict=True)]
        return np.hstack(measures).max(axis=1), np.add.reduce([each[:, 0] for each in measures]) / len(measures)

    def save(self, folder: Path) -> None:
        parts: dict[str, list[Any]] = {"input": self.inputs, "band": self.bands}
        content = save(
            {
                f"{kind}.{k}/{key}": np.ascontiguousarray(values)
                for kind, each in parts.items()
                for k, part in enumerate(each)
                for key, values in asdict(part).items()
            }
        )
        description = {"threshold": self.threshold, "inputs": len(self.inputs), "bands": len(self.bands)}
        (folder / TRUST[1]).write_bytes(content)
        write_json(folder / TRUST[0], description | {KEY: seal(description, content)})

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not any((folder / name).exists() for name in TRUST):
            return None
        description, content = json.loads((folder / TRUST[0]).read_bytes()), (folder / TRUST[1]).read_bytes()
        if not is_sealed(description, content):
            raise OSError(f"{TRUST[1]} does not match its checksum")
        arrays = load(content)

        def part(name: str) -> dict[str, Any]:
            return {key.partition("/")[2]: each for key, each in arrays.items() if key.startswith(f"{name}/")}

        inputs = [Familiar(**part(f"input.{k}")) for k in range(description["inputs"])]
        return cls(inputs, description["threshold"], [Band(**part(f"band.{k}")) for k in range(description["bands"])])
