"""Reads a saved model's file, and words what goes wrong."""

import os
import struct
from collections.abc import Callable
from pathlib import Path

from treerules.errors import TreeRulesError
from treerules.importers.source import Source

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, struct.error)


def read_saved(path: str | os.PathLike[str], library: str, read: Callable[[bytes], Source]) -> Source:
    try:
        return read(Path(path).read_bytes())
    except OSError as error:
        raise TreeRulesError(f"Cannot read {os.fspath(path)[:200]!r}: {error.strerror}.") from None
    except TreeRulesError:
        raise
    except _MALFORMED as error:
        raise TreeRulesError(
            f"{os.fspath(path)!r} is not a whole model as {library} saves it. Write it with the model's "
            "save_model: a dump is not enough, and a pickle must be loaded and given as an object."
        ) from error
