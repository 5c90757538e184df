"""The real engines behind one small interface. Rows go in through each driver, never through treerules.

The embedded ones need only their package. The servers need the URLs that `.ci/servers start` prints, Spark
needs TREERULES_SPARK=1, and H2 and HSQLDB need Debian's jars. Each process gets a schema of its own.
"""

import contextlib
import datetime as dt
import itertools
import json
import math
import os
import re
import socket
import sqlite3
import sys
import urllib.parse
import uuid
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

KINDS = {
    "number": pa.float64(),
    "whole": pa.int64(),
    "text": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
}
_KIND_OF_TYPE = {float: "number", int: "whole", str: "text", bool: "boolean", dt.date: "date"}
_numbers = itertools.count()

# Far from UTC, so that a time zone that leaks in shows.
ZONE = "Asia/Tokyo"


def _setting(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set; see .ci/servers")


def package(name):
    return pytest.importorskip(name, reason=f'{name} is not installed: pip install -e ".[engines]"')


def as_columns(data):
    """A dict of plain values from a data frame, dict rows or a dict of columns."""
    if isinstance(data, pd.DataFrame):
        return pa.Table.from_pandas(data, preserve_index=False).to_pydict()
    return {name: [row[name] for row in data] for name in data[0]} if isinstance(data, list) else data


def _kind_of(values):
    types = {type(value) for value in values if value is not None}
    return _KIND_OF_TYPE.get(types.pop(), "timestamp") if len(types) == 1 else "number"


class Engine:
    """`name` is the dialect, and `connection` is what a user would pass to treerules."""

    mark = '"'
    placeholder = "?"
    prefix = "table"  # in the case that the engine gives to names without quotes
    storage = ""  # what follows the columns in CREATE TABLE
    has_nan = has_infinity = True
    url = None  # for SQLAlchemy
    defaults = ()  # statements that restore the settings that tests change

    def quote(self, name):
        return self.mark + name.replace(self.mark, self.mark * 2) + self.mark

    def run(self, sql):
        """Any statement. Gives its rows, if it has any."""
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def create_view(self, sql):
        self.run(sql)

    @contextlib.contextmanager
    def configured(self, *statements):
        """Runs statements that change the session's settings, and restores those afterwards."""
        try:
            for statement in statements:
                self.run(statement)
            yield
        finally:
            for statement in self.defaults if statements else ():
                self.run(statement)

    def holds(self, value):
        if isinstance(value, float) and not math.isfinite(value):
            return self.has_nan if math.isnan(value) else self.has_infinity
        return True

    def allows(self, name):
        """Whether a column can have this name."""
        return True

    def load(self, data, kinds=None):
        """Makes a table and gives its name. `kinds` gives keys of KINDS where values cannot tell."""
        columns = as_columns(data)
        kinds = {name: (kinds or {}).get(name) or _kind_of(values) for name, values in columns.items()}
        table = f"{self.prefix}_{next(_numbers)}"
        self._load(table, columns, kinds)
        return table

    def declare(self, sql_type, texts):
        """Makes a table of the row number `n_` and a column `x` of this type, filled from text."""
        table = f"{self.prefix}_{next(_numbers)}"
        cells = ("NULL" if text is None else f"'{text}'" for text in texts)
        self._declare(table, sql_type, ", ".join(f"({at}, {cell})" for at, cell in enumerate(cells)))
        return table

    def _declare(self, table, sql_type, rows):
        self.run(f"CREATE TABLE {table} (n_ INTEGER, x {sql_type}){self.storage}")
        self.run(f"INSERT INTO {table} VALUES {rows}")

    def _create(self, table, kinds):
        types = dict(zip(KINDS, self.types))
        listed = ", ".join(f"{self.quote(name)} {types[kind]}" for name, kind in kinds.items())
        self.run(f"CREATE TABLE {table} ({listed}){self.storage}")

    def _load(self, table, columns, kinds):
        self._create(table, kinds)
        statement = f"INSERT INTO {table} VALUES ({', '.join([self.placeholder] * len(columns))})"
        self.connection.cursor().executemany(statement, list(zip(*columns.values())))

    def _parquet(self, table, columns, kinds):
        """With columns c0, c1, ... and no statistics, which engines trust too much where there is NaN."""
        arrays = [pa.array(values, KINDS[kinds[name]]) for name, values in columns.items()]
        path = self.folder / f"{table}.parquet"
        pq.write_table(
            pa.table(arrays, [f"c{at}" for at in range(len(arrays))]), path, write_statistics=False
        )
        return path

    def close(self):
        self.connection.close()


class Sqlite(Engine):
    name = "sqlite"
    types = ("REAL", "INTEGER", "TEXT", "BOOLEAN", "DATE", "TIMESTAMP")

    def __init__(self, folder):
        self.path = folder / "sqlite.db"
        self.connection = self.connect(isolation_level=None)
        self.url = f"sqlite:///{self.path}"
        self.run("PRAGMA synchronous = OFF")

    def connect(self, **options):
        return sqlite3.connect(self.path, **options)

    def _load(self, table, columns, kinds):
        as_text = {
            name: [str(value) if isinstance(value, dt.date) else value for value in values]
            for name, values in columns.items()
        }
        self.run("BEGIN")
        try:
            super()._load(table, as_text, kinds)
        finally:
            self.run("COMMIT")


class Duckdb(Engine):
    name = "duckdb"
    defaults = ("RESET default_collation", f"SET TimeZone = '{ZONE}'")
    types = ("DOUBLE", "BIGINT", "VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP")

    def __init__(self, folder):
        self.folder = folder
        self.connection = package("duckdb").connect()
        self.run(f"SET TimeZone = '{ZONE}'")

    def connect(self):
        return self.connection.cursor()

    def run(self, sql):
        return self.connection.execute(sql).fetchall()

    def _load(self, table, columns, kinds):
        self._create(table, kinds)
        self.run(f"INSERT INTO {table} SELECT * FROM '{self._parquet(table, columns, kinds)}'")


class Postgres(Engine):
    name = "postgres"
    defaults = ("RESET ALL",)
    placeholder = "%s"
    types = ("DOUBLE PRECISION", "BIGINT", "TEXT", "BOOLEAN", "DATE", "TIMESTAMP")

    def __init__(self, folder):
        self.schema = f"test_{uuid.uuid4().hex}"
        self.connection = self.connect(autocommit=True)
        self.url = self.address().replace("postgresql:", "postgresql+psycopg:")
        self.run(f"CREATE SCHEMA {self.schema}")

    def address(self):
        options = urllib.parse.quote(f"-c search_path={self.schema} -c jit=off -c timezone={ZONE}", safe="")
        return f"{_setting('TREERULES_POSTGRES')}?options={options}"

    def connect(self, **options):
        address = self.address()
        return package("psycopg").connect(address, **options)

    def _load(self, table, columns, kinds):
        self._create(table, kinds)
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in zip(*columns.values()):
                copy.write_row(row)

    def close(self):
        self.run(f"DROP SCHEMA {self.schema} CASCADE")
        super().close()


class Mysql(Engine):
    name = "mysql"
    variable = "TREERULES_MYSQL"
    storage = " ENGINE = MyISAM"
    defaults = ("SET sql_mode = DEFAULT, time_zone = DEFAULT",)
    mark = "`"
    placeholder = "%s"
    has_nan = has_infinity = False
    types = ("DOUBLE", "BIGINT", "TEXT", "BOOLEAN", "DATE", "DATETIME(6)")

    def __init__(self, folder):
        self.schema = f"test_{uuid.uuid4().hex}"
        self.connection = self.connect(autocommit=True, database=None)
        self.url = f"{_setting(self.variable).replace('mysql:', 'mysql+pymysql:')}/{self.schema}"
        self.run(f"CREATE DATABASE {self.schema}")
        self.run(f"USE {self.schema}")

    def account(self):
        url = urllib.parse.urlsplit(_setting(self.variable))
        login = {"user": url.username, "password": url.password or ""}
        return {"host": url.hostname, "port": url.port, "database": self.schema, **login}

    def connect(self, **options):
        return package("pymysql").connect(**self.account() | options)

    def allows(self, name):
        return max(name) <= "\uffff" and name[-1] not in " \t\n\v\f\r"

    def close(self):
        self.run(f"DROP DATABASE {self.schema}")
        super().close()


class Mariadb(Mysql):
    variable = "TREERULES_MARIADB"


class Clickhouse(Engine):
    name = "clickhouse"
    storage = " ENGINE = Memory"
    defaults = (
        "SET max_query_size = DEFAULT, max_ast_elements = DEFAULT, max_expanded_ast_elements = DEFAULT",
    )
    types = tuple(
        f"Nullable({name})"
        for name in ("Float64", "Int64", "String", "Bool", "Date32", "DateTime64(6, 'UTC')")
    )

    def __init__(self, folder):
        self.folder = folder
        self.connection = package("chdb").connect(":memory:")
        self.run(f"SET session_timezone = '{ZONE}', max_threads = 1")
        self.run("SET use_structure_from_insertion_table_in_table_functions = 0")

    def quote(self, name):
        return super().quote(name.replace("\\", "\\\\"))

    def _load(self, table, columns, kinds):
        self._create(table, kinds)
        self.run(f"INSERT INTO {table} SELECT * FROM file('{self._parquet(table, columns, kinds)}')")


class Spark(Engine):
    name = "spark"
    defaults = tuple(
        f"RESET spark.sql.{name}"
        for name in (
            "ansi.enabled",
            "codegen.wholeStage",
            "codegen.fallback",
            "codegen.factoryMode",
            "subexpressionElimination.enabled",
        )
    )
    mark = "`"

    def __init__(self, folder):
        _setting("TREERULES_SPARK")
        self.folder = folder
        os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "2g",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            # On large trees, these two spend seconds on code that is then too long to compile.
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.subexpressionElimination.enabled": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(self.port),
        }
        builder = package("pyspark.sql").SparkSession.builder
        self.connection = builder.master("local[1]").config(map=settings).getOrCreate()
        self.connection.sparkContext.setLogLevel("OFF")

    def run(self, sql):
        return [tuple(row) for row in self.connection.sql(sql).collect()]

    @contextlib.contextmanager
    def connect_client(self):
        """A session of Spark Connect, on this same server."""
        session = package("pyspark.sql.connect.session").SparkSession(f"sc://127.0.0.1:{self.port}")
        try:
            yield session
        finally:
            session.client.close()

    def create_view(self, sql):
        """The tables here are temporary, and a lasting view may not depend on those."""
        self.run(sql.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))

    def _load(self, table, columns, kinds):
        types = dict(zip(KINDS, ("DOUBLE", "BIGINT", "STRING", "BOOLEAN", "DATE", "TIMESTAMP_NTZ")))
        schema = ", ".join(f"c{at} {types[kind]}" for at, kind in enumerate(kinds.values()))
        frame = self.connection.read.schema(schema).parquet(str(self._parquet(table, columns, kinds)))
        frame.toDF(*columns).createOrReplaceTempView(table)

    def _declare(self, table, sql_type, rows):
        self.run(
            f"CREATE TEMP VIEW {table} AS SELECT n_, CAST(x AS {sql_type}) AS x FROM VALUES {rows} v (n_, x)"
        )

    def close(self):
        self.connection.stop()


class Trino(Engine):
    name = "trino"
    types = ("DOUBLE", "BIGINT", "VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP(6)")

    def __init__(self, folder):
        url, self.schema = urllib.parse.urlsplit(_setting("TREERULES_TRINO")), f"test_{uuid.uuid4().hex}"
        self.connection = package("trino.dbapi").connect(
            url.hostname, url.port, url.username, catalog=url.path[1:], schema=self.schema, timezone=ZONE
        )
        self.run(f"CREATE SCHEMA {self.schema}")

    def allows(self, name):
        return not name.isspace()

    def _load(self, table, columns, kinds):
        """As JSON, since the driver's parameters become one long VALUES, which is slow to plan."""
        self._create(table, kinds)
        types = dict(zip(KINDS, self.types))
        cells = ", ".join(f"CAST(r[{at}] AS {types[kind]})" for at, kind in enumerate(kinds.values(), 1))
        source = "UNNEST(CAST(json_parse(?) AS ARRAY(ARRAY(VARCHAR)))) AS u (r)"
        rows = [list(map(_as_java_reads, row)) for row in zip(*columns.values())]
        step = 40_000 // len(columns)
        for start in range(0, len(rows), step):
            cursor = self.connection.cursor()
            batch = json.dumps(rows[start : start + step], separators=",:")
            cursor.execute(f"INSERT INTO {table} SELECT {cells} FROM {source}", [batch])
            cursor.fetchall()

    def _declare(self, table, sql_type, rows):
        self.run(
            f"CREATE TABLE {table} AS SELECT n_, CAST(x AS {sql_type}) AS x FROM (VALUES {rows}) v (n_, x)"
        )

    def close(self):
        tables = f"information_schema.tables WHERE table_schema = '{self.schema}'"
        for name, kind in self.run(f"SELECT table_name, table_type FROM {tables}"):
            self.run(f"DROP {kind.split()[-1]} {self.quote(name)}")
        self.run(f"DROP SCHEMA {self.schema}")
        super().close()


def _as_java_reads(value):
    return None if value is None else json.dumps(value) if isinstance(value, float) else str(value)


class H2(Engine):
    """In this process, through JDBC. The standard has no NaN and no infinity."""

    name = "ansi"
    has_nan = has_infinity = False
    types = ("DOUBLE PRECISION", "BIGINT", "VARCHAR(20000)", "BOOLEAN", "DATE", "TIMESTAMP(6)")
    prefix = "TABLE"
    jdbc = "jdbc:h2:mem:test"

    def __init__(self, folder):
        jars, jpype = [Path(f"/usr/share/java/{name}.jar") for name in ("h2", "hsqldb")], package("jpype")
        if not all(jar.exists() for jar in jars):
            pytest.skip("libh2-java and libhsqldb-java are not installed")
        if not jpype.isJVMStarted():
            options = ["-Xrs", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Duser.timezone={ZONE}"]
            # A JVM holds the thread that starts it to its own stack size, which DuckDB would overflow.
            jpype.startJVM(*options, "-Xss8m", classpath=jars, interrupt=False)
        self.connection = package("jpype.dbapi2").connect(self.jdbc)

    def run(self, sql):
        """Unquoted names are in upper case here. The driver's numbers are subclasses of Python's."""
        rows = super().run(re.sub(r"""(?<![\w"'])n_\b""", '"n_"', sql))
        plain = {"JDouble": float, "JInt": int, "JLong": int}
        return [
            tuple(plain.get(type(cell).__name__, lambda same: same)(cell) for cell in row) for row in rows
        ]

    def _load(self, table, columns, kinds):
        self._create(table, kinds)
        statement = self.connection.connection.prepareStatement(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
        )
        for row in zip(*columns.values()):
            for at, value in enumerate(row, 1):
                statement.setObject(at, value if isinstance(value, float) else _as_java_reads(value))
            statement.execute()

    def _declare(self, table, sql_type, rows):
        self.run(f'CREATE TABLE {table} (n_ INTEGER, "x" {sql_type})')
        self.run(f"INSERT INTO {table} VALUES {rows}")


class Hsqldb(H2):
    jdbc = "jdbc:hsqldb:mem:test"


class Bigquery(Engine):
    """Google's reference evaluator of BigQuery's language. It stores nothing, so a view is made a table."""

    name = "bigquery"
    mark = "`"

    def __init__(self, folder):
        package("zetasql")
        from tests.support.evaluator import Evaluator

        self.connection = Evaluator()

    def quote(self, name):
        return "`" + "".join(each if each.isalnum() else f"\\U{ord(each):08x}" for each in name) + "`"

    def run(self, sql):
        return super().run(sql.replace("%", "%%"))

    def create_view(self, sql):
        for name, query in re.findall(r"(?ms)^CREATE VIEW `(.*?)` AS$(.*?)(?:;$|\Z)", sql):
            self.connection.store(name, query)

    def allows(self, name):
        return set(name).isdisjoint('!"$()*,./;?@[\\]^`{}~')

    def _load(self, table, columns, kinds):
        self.connection.load(table, columns, kinds)


ENGINES = {
    engine.__name__.lower(): engine
    for engine in (Sqlite, Duckdb, Postgres, Mysql, Mariadb, Clickhouse, Spark, Trino, H2, Hsqldb, Bigquery)
}
_QUICK = ("sqlite", "duckdb", "postgres", "mysql")

EVERY = tuple({engine.name: None for engine in ENGINES.values() if engine is not Bigquery})
"""What a test runs on by default. The evaluator is slow and has no storage, so a test asks for it."""
WITH_BIGQUERY = (*EVERY, "bigquery")


def on(*names):
    """Limits a test that takes the `engine` fixture to these engines. A dialect stands for all of its own."""
    marked = [pytest.param(key, marks=_marks(key)) for name in names for key in _meant_by(name)]
    return pytest.mark.parametrize("engine", marked, indirect=True)


def on_each(names, **cases):
    """Runs a test on each case of each engine: `on_each("sql_type", duckdb=["FLOAT", "DOUBLE"])`."""
    marked = [
        pytest.param(key, *(case if "," in names else [case]), marks=_marks(key))
        for name, listed in cases.items()
        for key in _meant_by(name)
        for case in listed
    ]
    return pytest.mark.parametrize(f"engine,{names}", marked, indirect=["engine"])


def _meant_by(name):
    return [key for key, engine in ENGINES.items() if engine.name == name] or [name]


def _marks(key):
    """A group keeps a JVM, or the compiled evaluator, in one worker."""
    group = [pytest.mark.xdist_group(ENGINES[key].name)] * (
        ENGINES[key].name in ("spark", "ansi", "bigquery")
    )
    return [pytest.mark.slow] * (key not in _QUICK) + group
