"""The values of SQL's literals, and of the few expressions that stand for one."""

import datetime as dt
import math
import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from treerules.importers.sql.columns import moment_in
from treerules.importers.sql.logic import Constant
from treerules.importers.sql.parsing import Node, Script, unwrapped
from treerules.importers.sql.spellings import spellings_of

_Type = exp.DataType.Type
_TEXT_TYPES = (_Type.TEXT, _Type.VARCHAR, _Type.NVARCHAR, _Type.CHARACTER_SET)
_TIMESTAMP_TYPES = (_Type.TIMESTAMP, _Type.TIMESTAMPNTZ, _Type.TIMESTAMPTZ, _Type.DATETIME, _Type.DATETIME2)


def constant(node: Node, script: Script) -> Constant | None:
    """The node's value, or None if it is no constant that can be read. NULL is none."""
    node = unwrapped(node)
    if spellings_of(script.dialect.name).infinity.filling(node):
        return math.inf
    if type(node) not in _READERS:
        return None
    try:
        return _READERS[type(node)](node, script)
    except (ValueError, OverflowError):
        return None


def _literal(node: Node, script: Script) -> Constant:
    return str(node.this) if node.is_string else int(node.this) if node.this.isdigit() else float(node.this)


def _unicode(node: Node, script: Script) -> str | None:
    """U&'a\\000ab', which sqlglot leaves as it is."""
    if node.args.get("escape"):
        return None
    escapes = r"\\(\\|[0-9a-fA-F]{4}|\+[0-9a-fA-F]{6})"
    return re.sub(escapes, lambda found: "\\" if found[1] == "\\" else chr(int(found[1], 16)), node.this)


def _hex(node: Node, script: Script) -> str | None:
    """Only MySQL takes X'61' for text."""
    is_text = script.dialect.name == "mysql" and script.text[node.meta["start"]] != "0"
    return bytes.fromhex(node.this).decode() if is_text else None


def _negative(node: Node, script: Script) -> Constant | None:
    value: Any = constant(node.this, script)
    return -value if type(value) in (int, float) else None


def _scaled(node: Node, script: Script) -> float | None:
    """By a power of two, which is exact in any type. So `to_sql` writes extreme numbers for SQLite."""
    value, factor = constant(node.this, script), constant(node.expression, script)
    if type(value) is not float or type(factor) is not int or factor < 1 or factor.bit_count() != 1:
        return None
    return value * factor if isinstance(node, exp.Mul) else value / factor


def _joined(node: Node, script: Script) -> str | None:
    if isinstance(node, exp.Add) and script.dialect.name != "sqlserver":
        return None
    parts: list[Any] = [constant(part, script) for part in node.flatten()]
    return "".join(parts) if all(isinstance(part, str) for part in parts) else None


def _character(node: Node, script: Script) -> str | None:
    codes = [constant(each, script) for each in node.expressions]
    return chr(codes[0]) if len(codes) == 1 and type(codes[0]) is int and codes[0] < 128 else None


def _moment(node: Node, script: Script) -> dt.datetime | None:
    text = constant(node, script)
    return moment_in(text) if isinstance(text, str) else None


def _date(node: Node, script: Script) -> dt.datetime | None:
    moment = _moment(node, script)
    return moment and dt.datetime.combine(moment, dt.time())


def _date_call(node: Node, script: Script) -> Constant | None:
    day = _date(node.this, script) if len(list(node.iter_expressions())) == 1 else None
    return str(day.date()) if day and script.dialect.types.date == script.dialect.types.text else day


def _cast(node: Node, script: Script) -> Constant | None:
    value, to = constant(node.this, script), node.to
    if value is None or isinstance(value, dt.datetime) or node.args.get("format"):
        return None
    if to.this == _Type.DOUBLE:
        return None if math.isnan(float(value)) else float(value)
    if to.this in _TEXT_TYPES and isinstance(value, str):
        is_cut = any(size.name.isdigit() and int(size.name) < len(value) for size in to.expressions)
        return None if is_cut else value
    if script.dialect.name == "sqlite":  # which has no such types, and casts '2024-05-01' to 2024
        return None
    if to.this == _Type.DATE:
        return _date(node.this, script)
    return _moment(node.this, script) if to.this in _TIMESTAMP_TYPES else None


def _call(node: Node, script: Script) -> Constant | None:
    match node.name.lower(), [constant(each, script) for each in node.expressions]:
        case "nchar", _:
            return _character(node, script)
        case "todate" | "todate32", [_]:
            return _date(node.expressions[0], script)
        case "todatetime64", [_, 6, "UTC"]:
            return _moment(node.expressions[0], script)
    return None


_READERS: dict[type, Callable[[Node, Script], Constant | None]] = {
    exp.Literal: _literal,
    exp.Boolean: lambda node, _: bool(node.this),
    exp.National: lambda node, _: str(node.this),
    exp.RawString: lambda node, _: str(node.this),
    exp.ByteString: lambda node, script: str(node.this) if script.dialect.name != "bigquery" else None,
    exp.UnicodeString: _unicode,
    exp.HexString: _hex,
    exp.Neg: _negative,
    exp.Mul: _scaled,
    exp.Div: _scaled,
    exp.DPipe: _joined,
    exp.Add: _joined,
    exp.Chr: _character,
    exp.Date: _date_call,
    exp.TsOrDsToDate: _date_call,
    exp.Cast: _cast,
    exp.Anonymous: _call,
}
