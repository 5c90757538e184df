"""The SQL dialects. To add one, write its record in a file here and list it in DIALECTS."""

from treerules.errors import TreeRulesError, check_choice
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects.ansi import ANSI
from treerules.export.sql.dialects.bigquery import BIGQUERY
from treerules.export.sql.dialects.clickhouse import CLICKHOUSE
from treerules.export.sql.dialects.duckdb import DUCKDB
from treerules.export.sql.dialects.mysql import MYSQL
from treerules.export.sql.dialects.postgres import POSTGRES
from treerules.export.sql.dialects.snowflake import SNOWFLAKE
from treerules.export.sql.dialects.spark import SPARK
from treerules.export.sql.dialects.sqlite import SQLITE
from treerules.export.sql.dialects.sqlserver import SQLSERVER
from treerules.export.sql.dialects.trino import TRINO

__all__ = ["DIALECTS", "DUCKDB", "check_not_refused", "dialect_named"]

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        *(SQLITE, DUCKDB, POSTGRES, MYSQL, CLICKHOUSE, SPARK),
        *(BIGQUERY, SNOWFLAKE, SQLSERVER, TRINO, ANSI),
    )
}

_REFUSED = {
    "Redshift": "It lacks parts of PostgreSQL that our SQL needs, and ignores trailing spaces in text",
    "Oracle": "It takes NULL for empty text, so standard SQL would send a missing category the wrong way",
}


def check_not_refused(product: object) -> None:
    """For engines that could be taken for one of ours, and would then give wrong answers."""
    for name, cause in _REFUSED.items():
        if name.lower() in str(product).lower():
            raise TreeRulesError(
                f"{name} is not supported. {cause}. Fetch the rows and use predict(), or deploy to_code()."
            )


def dialect_named(name: str) -> Dialect:
    check_not_refused(name)
    check_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
