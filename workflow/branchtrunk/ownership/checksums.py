"""The checksums by which VTK files and CSV tables are known as ours, and as unchanged.

An XML file ends in a comment with its checksum. A table has no room for one that other programs would pass over, so
its checksum is in a hidden file beside it.
"""

import hashlib
import os
from pathlib import Path

from branchtrunk.ownership.manifest import file_checksum

XML_SUFFIXES = (".vtu", ".vtp", ".pvd")
COMMENT = b"<!-- branchtrunk sha256 %s -->\n"
COMMENT_BYTES = len(COMMENT % bytes(64))


def with_checksum(xml: bytes) -> bytes:
    return xml + COMMENT % hashlib.sha256(xml).hexdigest().encode()


def checksum_file(table: Path) -> Path:
    return table.with_name(f".{table.name}.branchtrunk")


def has_checksum(file: Path) -> bool:
    """Whether the file has our checksum, and matches it."""
    try:
        if file.suffix.lower() not in XML_SUFFIXES:
            return checksum_file(file).read_bytes() == file_checksum(file).encode()
        with file.open("rb") as stream:
            stream.seek(-COMMENT_BYTES, os.SEEK_END)
            if not stream.read().startswith(COMMENT.partition(b"%")[0]):
                return False
        content = file.read_bytes()
    except OSError:
        return False
    return with_checksum(content[:-COMMENT_BYTES]) == content
