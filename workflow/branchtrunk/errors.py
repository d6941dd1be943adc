"""The error that users are meant to read, and the phrases that such errors share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(ValueError):
    """A fault in the config, the data or a request. Its message names the cause and the way out."""


class Stopped(UserError):
    """A job was told to stop, and has saved its work."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put a file's name or a key's path in front of the errors of a block."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{subject}: {error}") from None


def listing(items: Iterable[object], limit: int = 12) -> str:
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def suggestion(wrong: object, valid: Iterable[object]) -> str:
    """A sentence that offers the nearest valid name, or all of them where none is near."""
    names = {str(name).lower(): str(name) for name in valid}
    if nearest := get_close_matches(str(wrong).lower(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Choose from: {listing(names.values(), limit=30)}."
