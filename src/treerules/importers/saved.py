"""Reads a saved model's file, and words what goes wrong."""

import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

from treerules.errors import TreeRulesError
from treerules.importers.source import Source

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, struct.error)


def live_or_saved(
    model: Any, library: str, load: Callable[..., Source], read: Callable[..., Source], option: Any
) -> Source:
    """`load` takes an object and `read` a file's content, each with the library's one option."""
    if isinstance(model, str | os.PathLike):
        return read_saved(model, library, lambda content: read(content, option))
    return load(model, option)


def read_saved(path: str | os.PathLike[str], library: str, read: Callable[[bytes], Source]) -> Source:
    try:
        source = read(Path(path).read_bytes())
        if not all(tree.is_whole(source.n_columns) for tree in source.trees):
            raise ValueError("Its nodes form no tree.")
        return source
    except OSError as error:
        raise TreeRulesError(f"Cannot read {os.fspath(path)[:200]!r}: {error.strerror}.") from None
    except TreeRulesError:
        raise
    except _MALFORMED as error:
        raise TreeRulesError(
            f"{os.fspath(path)!r} is not a whole model as {library} saves it. Write it with the model's "
            "save_model: a dump is not enough, and a pickle must be loaded and given as an object."
        ) from error
