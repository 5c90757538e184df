"""JSON Lines: an object on each line."""

import itertools
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from treerules.errors import TreeRulesError
from treerules.files.formats.text import copy_of, open_text, with_line_feeds
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable
from treerules.files.workspace import Workspace, as_pattern


def load_json_lines(
    path: Path, options: ReadOptions, expected: Collection[str], workspace: Workspace
) -> RawTable:
    with open_text(path, options, workspace.name) as text:
        copy = copy_of(map(with_line_feeds, itertools.chain(["".join(text.head)], text.rest)), workspace)

    def place(number: int) -> str:
        with copy.open(encoding="utf-8") as file:
            filled = (line for line, text in enumerate(file, 1 + (options.skip or 0)) if text.strip())
            return f"line {next(itertools.islice(filled, number, None))}"

    with workspace.showing_progress("Parsing"):
        workspace.run(
            """CREATE TABLE objects AS
            FROM read_ndjson_objects(?, ignore_errors = true, hive_partitioning = false)""",
            as_pattern(copy),
        )  # a line that is not JSON becomes NULL
    [(broken,)] = workspace.run(
        "SELECT min(rowid) FROM objects WHERE json_type(json) IS DISTINCT FROM 'OBJECT'"
    )
    if broken is not None:
        raise TreeRulesError(
            f"{place(broken).capitalize()} of {workspace.name} is not a complete JSON object. JSON Lines has "
            "one on each line."
        )
    for number, keys_there in workspace.run(
        """SELECT rowid, json_keys(json) AS keys FROM objects WHERE len(list_distinct(keys)) < len(keys)
        ORDER BY rowid LIMIT 1"""
    ):
        raise TreeRulesError(
            f"{place(number).capitalize()} of {workspace.name} has the key "
            f"{Counter(keys_there).most_common(1)[0][0]!r} twice. Keep one of its values."
        )
    found = workspace.run(
        """SELECT key FROM (SELECT rowid AS number, json_keys(json) AS keys FROM objects),
        unnest(keys) WITH ORDINALITY AS listed(key, position) GROUP BY key ORDER BY min([number, position])"""
    )
    keys = tuple(key for (key,) in found)
    if not keys:
        raise TreeRulesError(f"{workspace.name} has no table. It needs a JSON object on each line.")
    columns = ", ".join(f"found[{position + 1}] AS c{position}" for position in range(len(keys)))
    workspace.run(
        f"CREATE TABLE cells AS SELECT {columns} FROM (SELECT json_extract(json, ?) AS found FROM objects)",
        ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys],  # JSON Pointers
    )
    workspace.run("DROP TABLE objects")
    return RawTable(workspace, "jsonl", keys, place, lone_point="decimal")
