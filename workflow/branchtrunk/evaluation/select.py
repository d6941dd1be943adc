"""Chooses a study's best variant. It sees validation scores, and nothing of the test set."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from branchtrunk.atomic import replacing, write_json
from branchtrunk.errors import UserError
from branchtrunk.surrogate.seal import is_whole


def select(variants: Sequence[str], validations: Sequence[Path], models: Sequence[Path], best: Path) -> None:
    """`best` becomes a copy of the winner's model, with `selection.json` beside its files."""
    scores = [json.loads(path.read_bytes())["score"] for path in validations]
    winner = scores.index(min(scores))
    if not is_whole(models[winner]):
        raise UserError(f"{models[winner]}: the surrogate is damaged. Run again, and it is trained again.")
    with replacing(best) as scratch:
        shutil.copytree(models[winner], scratch, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".*"))
        write_json(
            scratch / "selection.json", {"best": variants[winner], "scores": dict(zip(variants, scores, strict=True))}
        )
