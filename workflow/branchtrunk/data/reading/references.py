"""The other files that a file refers to. A study is stale when any of them changes."""

import json
import re
from collections.abc import Iterator
from glob import escape
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

from branchtrunk.data.reading.formats import is_openfoam
from branchtrunk.errors import UserError

INDEXES = (".pvd", ".vtm", ".vtmb", ".vtpd", ".vtpc", ".pvtu", ".pvtp", ".pvts", ".pvtr", ".pvti", ".pvtk")
NUMBER = r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"


def with_references(path: Path) -> list[Path]:
    """It, and all that it refers to, directly or not. Some may not exist."""
    if is_openfoam(path):
        return _openfoam_files(path if path.is_dir() else path.parent)
    if path.is_dir():
        return sorted(each for each in path.rglob("*") if each.is_file())
    found, seen = [path], {path.resolve()}
    for file in found:
        for each in _referred(file) if file.is_file() else ():
            if each.resolve() not in seen:
                seen.add(each.resolve())
                found.append(each)
    return found


def check_references(path: Path) -> None:
    for each in with_references(path):
        if not each.is_file():
            raise UserError(f"it refers to {each}, which does not exist." if each != path else "does not exist.")
        # VTK passes over an empty file of an OpenFOAM case, as a full disk leaves it.
        if each != path and not each.stat().st_size and re.fullmatch(NUMBER, each.parent.name):
            raise UserError(f"its file {each} is empty.")


def listed_steps(path: Path) -> dict[float, list[tuple[str, Path]]]:
    """For each time of a .pvd or .series file, in ascending order, the name and the file of each part."""
    if path.suffix.lower() == ".series":
        entries = [(each["time"], "", each["name"]) for each in json.loads(path.read_bytes())["files"]]
    else:
        entries = [
            (each.get("timestep") or 0, each.get("name") or f"part_{each.get('part', 0)}", each.attrib["file"])
            for each in ElementTree.parse(path).iter("DataSet")
        ]
    steps: dict[float, dict[str, Path]] = {}
    for time, name, file in entries:
        if steps.setdefault(float(time), {}).setdefault(name, _beside(path, file)) != _beside(path, file):
            raise UserError(f"it lists two files for one part at the time {time}, and one is {file}.")
    if not steps:
        raise UserError("it lists no files.")
    return {time: [*steps[time].items()] for time in sorted(steps)}


def foam_times(case: Path) -> list[Path]:
    return [each for each in case.iterdir() if each.is_dir() and re.fullmatch(NUMBER, each.name)]


def second_foam_time(path: Path) -> float | None:
    """The first that the solver wrote itself."""
    case = path if path.is_dir() else path.parent
    times = [float(each.name) for root in (case, *case.glob("processor0")) for each in foam_times(root)]
    return min((each for each in times if each > 0), default=None)


def _openfoam_files(case: Path) -> list[Path]:
    roots = [case, *(each for each in case.glob("processor*") if each.is_dir())]
    folders = [each for root in roots for each in (root / "constant", *foam_times(root))]
    return sorted(each for folder in folders for each in folder.rglob("*") if each.is_file())


def _beside(path: Path, name: str) -> Path:
    return path.parent / name.replace("\\", "/")


def _referred(path: Path) -> Iterator[Path]:
    """By patterns that cannot fail, so that a damaged file is left to its reader to name."""
    suffix = path.suffix.lower()
    if suffix not in (*INDEXES, ".series", ".xdmf", ".xmf", ".case", ".encas"):
        return
    text = re.sub(r"(?s)<!--.*?-->", "", path.read_text(errors="replace"))
    if suffix in (".case", ".encas"):
        # The last word of a line such as `scalar per node: 1 p data/****/p` is a pattern of files.
        lines = re.findall(r'(?im)^\s*(?:model|measured|[\w ]+ per (?:node|element)):.*?(?:"(.+)"|(\S+))\s*$', text)
        patterns = [escape(quoted or bare).replace("[*]", "?") for quoted, bare in lines]
        yield from (each for pattern in patterns for each in sorted(path.parent.glob(pattern.lstrip("/"))))
        return
    if suffix == ".series":
        names = [json.loads(each) for each in re.findall(r'"name"\s*:\s*("[^"\\]*(?:\\[\\/u][^"\\]*)*")', text)]
    elif suffix in INDEXES:
        names = [unescape(each[1]) for each in re.findall(r"""\b(?:file|fileName|Source)=(["'])(.+?)\1""", text)]
    else:
        names = re.findall(r"""Format=["'](?:HDF|Binary)["'][^<>]*>\s*([^<\s][^<]*?)(?::[^<:]*)?\s*<""", text)
        names += re.findall(r"""\bhref=["']([^"']+)""", text)
    yield from (_beside(path, name) for name in dict.fromkeys(names))
