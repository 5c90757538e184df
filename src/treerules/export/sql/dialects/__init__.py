"""The SQL dialects. To add one, write its record in a file here and list it in DIALECTS."""

from treerules.errors import check_choice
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

__all__ = ["DIALECTS", "DUCKDB", "dialect_named"]

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        *(SQLITE, DUCKDB, POSTGRES, MYSQL, CLICKHOUSE, SPARK),
        *(BIGQUERY, SNOWFLAKE, SQLSERVER, TRINO, ANSI),
    )
}


def dialect_named(name: str) -> Dialect:
    check_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
