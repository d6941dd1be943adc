"""Rewrites Tecplot's text in the part of the format that VTK knows.

VTK reads 2.5D+02 as 2.5, puts the nodes at 0 if their coordinates have units in their names, and knows no times.
"""

import re
from pathlib import Path

from branchtrunk.errors import UserError

COORDINATE = re.compile(r'(?i)"\s*(?:coordinate)?([xyz])(?:[\s_-]?coord\w*)?\s*(?:[\[(,/][^"]*)?"')
STRAND = re.compile(r"(?i)\b(STRANDID|SOLUTIONTIME)\s*=\s*([^\s,]+)[ \t]*,?")
MOST_VALUES = 2**28


def tecplot_steps(path: Path) -> dict[float | None, str]:
    """Return the text of a file for each time, in ascending order. Zones without a time belong to all."""
    header, *zones = re.split(r"(?im)^(?=[ \t]*ZONE\b)", path.read_text(errors="replace"))
    header = COORDINATE.sub(lambda found: f'"{found[1].upper()}"', header)
    if not re.search(r'(?is)VARIABLES\s*=.*?(?<![^\s,="])X(?![^\s,"])', header):
        raise UserError("none of its variables is called X, so its nodes have no place.")
    if any(re.search(r"(?i)\b(VARSHARELIST|CONNECTIVITYSHAREZONE)\s*=", zone) for zone in zones):
        raise UserError("its zones share variables or cells, which VTK cannot read. Save it without sharing.")
    times, plain = [_time(zone) for zone in zones], [_plain(zone) for zone in zones]
    steps: list[float | None] = [*sorted({each for each in times if each is not None})] or [None]
    return {
        step: header + "".join(text for text, time in zip(plain, times, strict=True) if time in (step, None))
        for step in steps
    }


def _time(zone: str) -> float | None:
    stated = {key.upper(): value for key, value in STRAND.findall(zone)}
    return float(stated["SOLUTIONTIME"].upper().replace("D", "E")) if "SOLUTIONTIME" in stated else None


def _plain(zone: str) -> str:
    """Without the times, Fortran's exponents, and repeats such as 4*0.5."""
    zone = re.sub(r"(?<=[\d.])[dD](?=[-+]?\d+\b)", "E", STRAND.sub("", zone))
    if "*" not in zone:
        return zone
    if sum(map(int, re.findall(r"(\d+)\*", zone))) > MOST_VALUES:
        raise UserError(f"one of its zones repeats over {MOST_VALUES:,} values.")
    return re.sub(r"(?<![^\s,])(\d+)\*([^\s,]+)", lambda found: f"{found[2]} " * int(found[1]), zone)
