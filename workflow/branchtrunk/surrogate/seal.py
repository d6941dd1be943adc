"""Tells whether a model's files are as they were written. It needs no torch."""

import hashlib
import json
from pathlib import Path
from typing import Any

KEY = "sha256"
# Each is a description and its tensors. A model that was not calibrated lacks the second pair.
MODEL, TRUST = ("model.json", "weights.safetensors"), ("trust.json", "trust.safetensors")


def seal(description: dict[str, Any], weights: bytes) -> str:
    """Of the weights, and of all in the description that a prediction depends on."""
    used = {key: each for key, each in description.items() if key not in (KEY, "provenance")}
    return hashlib.sha256(json.dumps(used, sort_keys=True).encode() + weights).hexdigest()


def is_sealed(description: dict[str, Any], weights: bytes) -> bool:
    """A model without a seal is taken on trust."""
    return KEY not in description or description[KEY] == seal(description, weights)


def is_whole(folder: Path) -> bool:
    pairs = [MODEL, *([TRUST] if any((folder / name).exists() for name in TRUST) else [])]
    try:
        return all(
            is_sealed(json.loads((folder / text).read_bytes()), (folder / tensors).read_bytes())
            for text, tensors in pairs
        )
    except (OSError, ValueError, TypeError):
        return False
