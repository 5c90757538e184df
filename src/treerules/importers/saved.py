"""Reads a saved model's file, and words what goes wrong."""

import codecs
import os
import re
import struct
from collections.abc import Callable
from typing import Any

from treerules.errors import TreeRulesError
from treerules.importers.source import Source, library_of, refusal
from treerules.model.files import as_path

_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    struct.error,
)
# How a file begins, what it then is, and the way on.
_OTHER_FORMS = (
    (
        rb"\x80[\x02-\x05]|\(dp0|c\w+(\.\w+)*\n",
        "a pickle, and loading one could run any code",
        "If you trust it, load it yourself and give the object.",
    ),
    (
        rb"\x1f\x8b|PK\x03\x04|\x78[\x01\x5e\x9c\xda]|BZh|\xfd7zXZ",
        "compressed",
        "Unpack it or, if joblib wrote it and you trust it, load it yourself and give the object.",
    ),
    (
        rb"(?s)\s*<.{0,2000}?PMML",
        "PMML, which does not keep the source's arithmetic",
        "Give the model from which it was made.",
    ),
    (
        rb'\s*\[\s*"?\s*\{[\s\\n]*"nodeid|\s*(booster\[0\]:\s*)?0:(\[|leaf)',
        "an XGBoost dump, which lacks the base score and the objective",
        "Write the model with save_model('model.json').",
    ),
    (rb'\s*\{\s*"format"\s*:\s*"treerules"', "a treerules model already", "Open it with load()."),
    (
        rb"(?s)(?!\s*\{).{100,200}?\0{7}(gbtree|dart|gblinear)",
        "in XGBoost's old binary form",
        "Load it with XGBoost 3.0 or earlier, and write it with save_model('model.json').",
    ),
)


def live_or_saved(
    model: Any, library: str, load: Callable[..., Source], read: Callable[..., Source], **options: Any
) -> Source:
    """`load` takes an object and `read` a file's content, each with the library's options."""
    if isinstance(model, str | os.PathLike):
        return read_saved(model, library, lambda content: read(content, **options))
    if "sklearn" in library_of(model) and library.lower() not in library_of(model):
        raise refusal(
            model,
            f"it is no {library} model. For a pipeline, a search or scikit-learn's own, use from_sklearn.",
        )
    return load(model, **options)


def read_saved(path: str | os.PathLike[str], library: str, read: Callable[[bytes], Source]) -> Source:
    name = repr(os.fspath(path)[:200])
    try:
        content = as_path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise TreeRulesError(f"Cannot read {name}: {error.strerror}.") from None
    for start, form, cure in _OTHER_FORMS:
        if re.match(start, content):
            raise TreeRulesError(f"{name} is {form}. {cure}")
    return checked_source(lambda: read(content), name, library)


def checked_source(read: Callable[[], Source], name: str, library: str) -> Source:
    """What `read` gives, if that is a whole model."""
    try:
        source = read()
        if not all(tree.is_whole(source.n_columns) for tree in source.trees):
            raise ValueError("Its nodes form no tree.")
        return source
    except TreeRulesError:
        raise
    except _MALFORMED as error:
        raise TreeRulesError(
            f"{name} is not a whole model as {library} saves it. Write it again with the model's save_model."
        ) from error


def require(is_so: object, what: str) -> None:
    """For a fact that a file states twice, which shows if it was cut or edited."""
    if not is_so:
        raise ValueError(f"The file is at odds with itself about {what}.")
