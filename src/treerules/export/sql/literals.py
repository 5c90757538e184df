"""The ways in which SQL engines spell names, text and doubles. Dialects choose among them."""

import math
import re
from collections.abc import Callable
from decimal import Context, Decimal

from treerules.errors import check_choice

Quote = Callable[..., str]
"""From the parts of a name, such as a table's and a column's, to an identifier."""

# Editors and template engines rewrite line ends, so control characters are never written as they are.
_CONTROL = r"\x00-\x1f\x7f"
_EXACT = Context()  # whatever precision the program has set
_ESCAPES: dict[str, Callable[[str], str]] = {
    "pyformat": lambda sql: sql.replace("%", "%%"),
    "sqlalchemy": lambda sql: sql.replace(":", r"\:"),
    # Jinja also turns a bare carriage return into a line feed.
    "jinja": lambda sql: re.sub(r"\{|\r", lambda match: f"{{{{ {match[0]!r} }}}}", sql),
}


def quoted(opening: str, closing: str = "") -> Quote:
    """Between marks, with the closing one doubled inside."""
    closing = closing or opening
    return lambda *parts: ".".join(opening + part.replace(closing, closing * 2) + closing for part in parts)


plain_text = quoted("'")
standard_name = quoted('"')


def backslashed(mark: str, code: str) -> Quote:
    """Between marks, with a backslash before each mark or backslash, and `code` for a control character."""

    def escape(match: re.Match[str]) -> str:
        return "\\" + match[0] if match[0].isprintable() else code.format(ord(match[0]))

    special = re.compile(rf"[\\{mark}{_CONTROL}]")
    return lambda *parts: ".".join(mark + special.sub(escape, part) + mark for part in parts)


def spliced(character: str, join: str = " || ", prefix: str = "") -> Callable[[str], str]:
    """For engines without escapes: each control character is a call of `character` on its code."""

    def spell(text: str) -> str:
        pieces = [
            character.format(ord(control)) if control else prefix + plain_text(run)
            for control, run in re.findall(f"([{_CONTROL}])|([^{_CONTROL}]+|^$)", text)
        ]
        while len(pieces) > 1:  # each operator deepens the expression, and engines limit its depth
            pieces = [f"({join.join(pieces[at : at + 50])})" for at in range(0, len(pieces), 50)]
        return pieces[0]

    return spell


def _needs_escapes(text: str) -> bool:
    return re.search(rf"[\\{_CONTROL}]", text) is not None


def postgres_text(text: str) -> str:
    """An E'' literal means the same under either `standard_conforming_strings`."""
    return "E" + backslashed("'", r"\x{:02x}")(text) if _needs_escapes(text) else plain_text(text)


def mysql_text(text: str) -> str:
    """Hex means the same with or without `NO_BACKSLASH_ESCAPES`."""
    return f"CONVERT(X'{text.encode().hex()}' USING utf8mb4)" if _needs_escapes(text) else plain_text(text)


def mysql_bytes(text: str) -> str:
    """To compare with bytes. In a view, MySQL 9 encodes other text than ASCII twice."""
    return mysql_text(text) if text.isascii() else f"X'{text.encode().hex()}'"


def standard_text(text: str) -> str:
    if not re.search(f"[{_CONTROL}]", text):
        return plain_text(text)
    return "U&" + plain_text(re.sub(rf"[\\{_CONTROL}]", lambda match: f"\\{ord(match[0]):04x}", text))


def spark_text(text: str) -> str:
    """Spark replaces ${...} with a variable before it parses a statement, even inside quotes."""
    return backslashed("'", r"\u{:04x}")(text).replace("${", r"$\{")


def spark_name(*parts: str) -> str:
    name = quoted("`")(*parts)
    return f"IDENTIFIER({spark_text(name)})" if "${" in name else name


def double(number: float) -> str:
    """An exponent makes the literal a double and not a decimal."""
    text = repr(number)
    return text if "e" in text else text.removesuffix(".0") + "e0"


def sqlite_double(number: float) -> str:
    """Most SQLite versions misread some decimals, so a short one is used only where it is safe."""
    if number == 0:
        return "0.0"
    if 1e-60 < abs(number) < 1e60:
        text = repr(number)
        if len(text.partition("e")[0].replace(".", "").lstrip("-0")) > 15:
            return f"{number:.16e}"
        # A misreading comes from rounding twice, close to halfway between two doubles.
        decimal = Decimal(text)
        slip = abs(float(_EXACT.subtract(decimal, Decimal(number)))) / math.ulp(number)
        return text if abs(int(decimal.as_tuple().exponent)) <= 22 and slip < 0.49 else f"{number:.16e}"
    fraction, power = math.frexp(number)
    steps, rest = divmod(abs(power - 53), 62)
    scaling = "".join(("*" if power > 53 else "/") + str(2**bits) for bits in [62] * steps + [rest])
    return f"(CAST({int(fraction * 2**53)} AS REAL){scaling})"


def ascii_folded(name: str) -> bytes:
    """What is left of a name in engines that ignore the case of ASCII letters."""
    return name.encode().lower()


def escaped(sql: str, layer: str | None) -> str:
    if layer is None:
        return sql
    check_choice("escape", layer, _ESCAPES)
    return _ESCAPES[layer](sql)
