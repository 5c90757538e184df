"""Reads the formula of a derived column. It is parsed as Python's syntax, and never executed."""

import ast
import functools
import math
import re

from treerules.errors import TreeRulesError
from treerules.model.formula import Call, ColumnValue, Formula, applied, call, fold, parts_of

_SIGNS: dict[type, str] = {ast.Add: "plus", ast.Sub: "minus", ast.Mult: "times", ast.Div: "ratio"}
ARITHMETIC = tuple(_SIGNS.values())
_MOST_OPERATIONS = 50
_LONGEST = 2000
_ALLOWED = "Use + - * /, brackets, numbers, abs, min and max, and put backticks around an odd name."


def parsed(text: object) -> Formula:
    if not isinstance(text, str):
        raise TreeRulesError(f"A formula must be text, such as 'Amount / Price', not {text!r}.")
    return _parsed(text)


def columns_in(text: object) -> list[str]:
    return list(dict.fromkeys(part.name for part in parts_of(parsed(text)) if isinstance(part, ColumnValue)))


def is_shallow(formula: Formula) -> bool:
    """Whether SQL can guard it against overflow. Each level of guards multiplies the text."""
    return (
        fold(formula, lambda atom: 0, lambda operation, depths: max(depths) + (operation in ARITHMETIC)) <= 3
    )


@functools.lru_cache(maxsize=1024)
def _parsed(text: str) -> Formula:
    def refusal(cause: str) -> TreeRulesError:
        return TreeRulesError(f"The formula {text[:200]!r} {cause}")

    # A name in backticks becomes `_[n]`, which is refused where a user types it.
    names = re.findall("`([^`]*)`", text)
    numbers = iter(range(len(names)))
    source = re.sub("`[^`]*`", lambda _: f"_[{next(numbers)}]", text).strip().replace("\n", " ")
    if len(text) > _LONGEST or len(re.findall(r"[-+*/,]", source)) > _MOST_OPERATIONS:
        raise refusal(f"is too long. It may have {_MOST_OPERATIONS} operations.")
    try:
        if re.search(r"[\[#]", re.sub("`[^`]*`", "", text)):
            raise SyntaxError
        root = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise refusal(f"cannot be read. {_ALLOWED}") from None

    def combined(operation: str, *operands: Formula) -> Formula:
        if operation in ("times", "ratio") and 0.0 in operands:
            raise refusal("multiplies or divides with a plain 0. Correct it.")
        if not all(isinstance(each, float) for each in operands):
            return call(operation, *operands)
        return number(applied(operation, operands))

    def number(value: float) -> float:
        if abs(value) >= 1e308 or not math.isfinite(value):
            raise refusal("has a number that is too large. Correct it.")
        return float(value)

    def read(node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return number(value)
            case ast.Name():  # as it is written, since Python would normalise its letters
                return ColumnValue(str(ast.get_source_segment(source, node)))
            case ast.Subscript(value=ast.Name(id="_"), slice=ast.Constant(value=int() as position)):
                return ColumnValue(names[position])
            case ast.UnaryOp(op=ast.UAdd()):
                return read(node.operand)
            case ast.UnaryOp(op=ast.USub()):
                return combined("minus", 0.0, read(node.operand))
            case ast.BinOp() if type(node.op) in _SIGNS:
                return combined(_SIGNS[type(node.op)], read(node.left), read(node.right))
            case ast.Call(func=ast.Name(id="abs"), args=[operand], keywords=[]):
                return combined("abs", read(operand))
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_], keywords=[]):
                return functools.reduce(functools.partial(combined, name), map(read, node.args))
        raise refusal(
            f"has {ast.get_source_segment(source, node)!r}, which is no plain arithmetic. {_ALLOWED}"
        )

    formula = read(root)
    if isinstance(formula, float):
        raise refusal("names no column. Give it one.")
    return formula if isinstance(formula, Call) else call("plus", formula, 0.0)
