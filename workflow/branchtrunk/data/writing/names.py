"""Turns users' labels into parts of file names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# File systems allow 255 bytes for the whole name.
MOST_BYTES = 100


def file_names(labels: Iterable[str]) -> list[str]:
    """Return a name for each label that holds no path, and differs from the others in more than letter case.

    A label that can stand as it is keeps its name. Of several with the same name, the later ones end in ~2, ~3, ...
    """
    pairs = [(label, _plain(label)) for label in labels]
    names, seen = [""] * len(pairs), Counter[str]()
    for place in sorted(range(len(pairs)), key=lambda place: pairs[place][0] != pairs[place][1]):
        name = pairs[place][1]
        seen[key := unicodedata.normalize("NFKC", name).casefold()] += 1
        names[place] = name if seen[key] == 1 else f"{name}~{seen[key]}"
    return names


def _plain(label: str) -> str:
    return re.sub(r"[^\w.+=-]|\.(?=\.)", "_", label).encode()[:MOST_BYTES].decode(errors="ignore")
