"""MySQL and MariaDB."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, TextLimit, Types, union_rows
from treerules.export.sql.sums import Sums

MYSQL = Dialect(
    name="mysql",
    products=("mariadb",),
    quote=literals.quoted("`"),
    name_pattern=r"[\x01-\uffff]{1,64}(?<![ \t-\r])",
    name_key=str.lower,
    text=literals.mysql_text,
    category=literals.mysql_bytes,
    as_double="CAST({0} AS DOUBLE)",
    as_text="CONVERT({0} USING utf8mb4)",
    as_exact_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    as_microseconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0})",
    text_limit=TextLimit(16 * 2**20, "raise max_allowed_packet"),
    raises_on_overflow=True,
    sums=Sums(
        float32=sums.narrowed("CAST(", " AS FLOAT)", "CAST({0} AS DOUBLE)"),
        most_terms=(500, 250),
        stage_terms=200,
        most_stages=55,
        fence="LIMIT 18446744073709551615",
    ),
    types=Types(whole="SIGNED", text="CHAR", boolean="SIGNED", timestamp="DATETIME(6)"),
    rows=union_rows,
    # An alias loses its leading spaces.
    subquery="(WITH treerules_rows ({names}) AS ({query}) SELECT * FROM treerules_rows)",
)
