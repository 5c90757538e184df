"""ZetaSQL's reference evaluator, from a WebAssembly build, behind the interface of BigQuery's driver."""

import datetime as dt
from unittest import mock

import wasmtime
from zetasql.core import wasm_client
from zetasql.core.local_service import ZetaSqlLocalService
from zetasql.types import LanguageOptions
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.public import options_pb2 as options
from zetasql.wasi._pb2.zetasql.public import type_pb2 as types

# For each kind of column: its type, the driver's name for that, and the field that holds a value.
_KINDS = {
    "number": (types.TYPE_DOUBLE, "FLOAT", "double_value"),
    "whole": (types.TYPE_INT64, "INTEGER", "int64_value"),
    "text": (types.TYPE_STRING, "STRING", "string_value"),
    "boolean": (types.TYPE_BOOL, "BOOLEAN", "bool_value"),
    "date": (types.TYPE_DATE, "DATE", "date_value"),
    "timestamp": (types.TYPE_DATETIME, "DATETIME", "datetime_value"),
}
_KIND_OF_TYPE = {sql_type: kind for kind, (sql_type, _, _) in _KINDS.items()}
_EPOCH = dt.date(1970, 1, 1)
_BITS = {
    "year": (26, 14),
    "month": (22, 4),
    "day": (17, 5),
    "hour": (12, 5),
    "minute": (6, 6),
    "second": (0, 6),
}


def _cached_config():
    """Compiling the module takes most of a minute."""
    config = wasmtime.Config()
    config.cache, config.parallel_compilation = True, False
    return config


def _write(cell, value, kind):
    if kind == "timestamp":
        fields = (getattr(value, name) << shift for name, (shift, _) in _BITS.items())
        cell.datetime_value.bit_field_datetime_seconds = sum(fields)
        cell.datetime_value.nanos = value.microsecond * 1000
    else:
        setattr(cell, _KINDS[kind][2], (value - _EPOCH).days if kind == "date" else value)


def _read(cell):
    field = cell.WhichOneof("value")
    value = field and getattr(cell, field)
    if field == "datetime_value":
        packed = value.bit_field_datetime_seconds
        parts = {name: (packed >> shift) % 2**size for name, (shift, size) in _BITS.items()}
        return dt.datetime(**parts, microsecond=value.nanos // 1000)
    return _EPOCH + dt.timedelta(value) if field == "date_value" else value


class Evaluator:
    """A connection that is its own cursor."""

    __module__ = "google.cloud.bigquery.dbapi"

    def __init__(self):
        with mock.patch.object(wasm_client, "Config", _cached_config):
            self.client = ZetaSqlLocalService.get_instance().wasm_client
        self.language = LanguageOptions.maximum_features().to_proto()
        self.language.product_mode = options.PRODUCT_EXTERNAL
        features = [options.FEATURE_ANNOTATION_FRAMEWORK, options.FEATURE_COLLATION_SUPPORT]
        self.language.enabled_language_features.extend(features)
        self.tables = {}

    def load(self, table, columns, kinds):
        content = service.TableContent()
        content.table_data.SetInParent()
        for values in zip(*columns.values()):
            row = content.table_data.row.add()
            for value, kind in zip(values, kinds.values()):
                cell = row.cell.add()
                if value is not None:
                    _write(cell, value, kind)
        self.tables[table] = kinds, content

    def store(self, table, query):
        self.tables[table] = self._evaluated(query)

    def _evaluated(self, query):
        request = service.EvaluateQueryRequest(sql=query)
        request.options.language_options.CopyFrom(self.language)
        request.options.default_timezone = "UTC"
        request.simple_catalog.builtin_function_options.language_options.CopyFrom(self.language)
        for name, (kinds, content) in self.tables.items():
            if name in query or not name.startswith("table_"):
                table = request.simple_catalog.table.add(name=name)
                for column, kind in kinds.items():
                    table.column.add(name=column).type.type_kind = _KINDS[kind][0]
                request.table_content[name].CopyFrom(content)
        method = "ZetaSqlLocalService_EvaluateQuery"
        response = self.client.call_grpc_func(method, request, service.EvaluateQueryResponse)
        kinds = {each.name: _KIND_OF_TYPE[each.type.type_kind] for each in response.prepared.columns}
        return kinds, response.content

    def execute(self, query):
        kinds, content = self._evaluated(query.replace("%%", "%"))
        self.description = [(name, _KINDS[kind][1]) for name, kind in kinds.items()]
        self.rows = [tuple(map(_read, row.cell)) for row in content.table_data.row]

    def fetchmany(self, size):
        found, self.rows = self.rows[:size], self.rows[size:]
        return found

    def fetchall(self):
        return self.rows

    def cursor(self):
        return self

    def close(self):
        pass
