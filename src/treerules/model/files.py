"""Writing a file all at once or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from treerules.errors import TreeRulesError

FilePath = str | os.PathLike[str]


def as_path(path: object) -> Path:
    """A user's path, with `~` expanded where it names a home folder."""
    if not isinstance(path, str | os.PathLike):
        raise TreeRulesError(f"Expected the path of a file, not a {type(path).__name__}.")
    name = os.fsdecode(path)
    if "\0" in name:
        raise TreeRulesError(f"The path {name[:200]!r} has a NUL character. Check the path.")
    return Path(os.path.expanduser(name))


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` if the block ends without an error."""
    final = Path(os.path.realpath(as_path(path)))
    draft = final.parent / f".{os.urandom(8).hex()}.tmp"
    try:
        if os.path.lexists(final) and not final.is_file():  # a link that is left here is a loop
            raise TreeRulesError(f"Cannot write {os.fspath(path)!r}: it is not a regular file. Name a file.")
        draft.touch()
        try:
            if final.exists():
                _copy_owner_and_mode(final, draft)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TreeRulesError(
            f"Cannot write {os.fspath(path)!r}: {error.strerror}. Check that its folder exists, is writable "
            "and has room."
        ) from error


def _copy_owner_and_mode(source: Path, copy: Path) -> None:
    """As far as this user may: only root can give a file away, but anyone can give it to their own group."""
    status = source.stat()
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):
            os.chown(copy, owner, status.st_gid)
    shutil.copymode(source, copy)
