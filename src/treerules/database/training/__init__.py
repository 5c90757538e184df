"""Learning and judging inside a database, from which only statistics come back."""

from treerules.analysis.rule_table import column_names
from treerules.database.tables import SqlTable
from treerules.database.training.source import SqlRows

SqlTable._stored_rows = lambda table: SqlRows(table)  # type: ignore[attr-defined]
column_names.register(SqlTable, lambda table, tree: SqlRows(table).names_for(tree))
