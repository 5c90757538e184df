"""Spark and Databricks."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, NaN, Types
from treerules.export.sql.dialects.postgres import POSTGRES
from treerules.export.sql.sums import Sums

SPARK = Dialect(
    name="spark",
    products=("databricks",),
    quote=literals.spark_name,
    name_key=str.lower,
    text=literals.spark_text,
    infinity="CAST('inf' AS DOUBLE)",
    nan=NaN("CAST('nan' AS DOUBLE)", "isnan({0})", "NOT isnan({0})", is_largest=True),
    date=POSTGRES.date,
    timestamp=POSTGRES.timestamp,
    as_double="CAST({0} AS DOUBLE)",
    as_text="CAST({0} AS STRING)",
    as_exact_text="CAST({0} AS STRING)",  # which drops the column's collation
    as_date="{0}",
    as_microseconds="unix_micros(IF(typeof({0}) = 'timestamp', CAST({0} AS TIMESTAMP),"
    " CAST(CAST(CAST({0} AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP)))",
    reads_numbers_as_booleans=False,
    all_but="EXCEPT",
    sums=Sums(
        float32=sums.added_as("FLOAT"),
        most_terms=(400, 400),
        stage_terms=20,
        stage_characters=20_000,
        most_stages=50,
        most_trees=1000,
        # Spark would compile all stages into one Java method, which is then too long. This hint has each
        # compiled apart. It moves no row, as it asks for more partitions than there are.
        opening="SELECT /*+ COALESCE(1000000) */",
    ),
    types=Types(text="STRING", timestamp="TIMESTAMP_NTZ"),
)
