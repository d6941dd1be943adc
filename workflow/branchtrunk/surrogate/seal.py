"""Tells whether a model's files are as they were written. It needs no torch."""

import hashlib
import json
from pathlib import Path
from typing import Any

KEY = "sha256"


def seal(description: dict[str, Any], weights: bytes) -> str:
    """Of the weights, and of all in the description that a prediction depends on."""
    used = {key: each for key, each in description.items() if key not in (KEY, "provenance")}
    return hashlib.sha256(json.dumps(used, sort_keys=True).encode() + weights).hexdigest()


def is_sealed(description: dict[str, Any], weights: bytes) -> bool:
    """A model without a seal is taken on trust."""
    return KEY not in description or description[KEY] == seal(description, weights)


def is_whole(folder: Path) -> bool:
    try:
        return is_sealed(
            json.loads((folder / "model.json").read_bytes()), (folder / "weights.safetensors").read_bytes()
        )
    except (OSError, ValueError, TypeError):
        return False
