"""Times reading and scoring files beside pandas and DuckDB, in processor time on one core.

Run: python benchmarks/files.py [--repeats N] [ROW ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import treerules as tr

PENGUINS = Path(__file__).resolve().parents[1] / "examples" / "data" / "penguins.csv"
RANDOM = np.random.default_rng(0)


def mixed(n_rows):
    """Seven columns each of decimals, whole numbers and categories."""
    columns = {}
    for size in range(1, 8):
        columns[f"decimal_{size}"] = RANDOM.normal(size=n_rows).round(6)
        columns[f"whole_{size}"] = RANDOM.integers(0, 10**size, n_rows)
        columns[f"text_{size}"] = RANDOM.choice([f"level {level}" for level in range(size**2 + 1)], n_rows)
    return pd.DataFrame(columns)


def numbers(n_rows, n_columns):
    return pd.DataFrame(RANDOM.normal(size=(n_rows, n_columns))).add_prefix("x")


def penguins(n_rows):
    return pd.read_csv(PENGUINS).sample(n_rows, replace=True, random_state=0)


def reading(path):
    return lambda: tr.read(path), "pandas", lambda: pd.read_csv(path).to_dict("list")


def fitting(path):
    def fit(rows):
        return tr.fit(rows, "species", tr.Cart(max_depth=4), threads=1)

    return lambda: fit(path), "pandas, then fit", lambda: fit(pd.read_csv(path))


def predicting(path):
    """The whole command, with compiled bytecode as after an install, against the query alone."""
    tree, model, scored = tr.fit(PENGUINS, "species"), path.with_name("m.json"), path.with_name("scored.csv")
    tr.save(tree, model)
    command = [sys.executable, "-m", "treerules", "predict", model, path, "-o", scored]
    query = f"COPY (SELECT *, {tr.to_sql(tree, 'duckdb')} AS prediction FROM '{path}') TO '{scored}'"
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(path.parent)}
    return (
        lambda: subprocess.run(command, check=True, env=cached),
        "DuckDB's COPY",
        lambda: duckdb.connect().sql(query),
    )


ROWS = {
    "mixed": ("read, 300,000 x 21 mixed", lambda: mixed(300_000), reading),
    "numbers": ("read, 2,000 x 300 numbers", lambda: numbers(2_000, 300), reading),
    "wide": ("read, 100 x 500 numbers", lambda: numbers(100, 500), reading),
    "wider": ("read, 100 x 5,000 numbers", lambda: numbers(100, 5_000), reading),
    "fit": ("fit(path), 1,000,000 penguins", lambda: penguins(1_000_000), fitting),
    "predict": ("treerules predict, 1,000,000 penguins", lambda: penguins(1_000_000), predicting),
}


def seconds(run):
    before = sum(os.times()[:4])
    run()
    return sum(os.times()[:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # one core, for DuckDB's threads too
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print("| Work | treerules | Against | Its time | Speed |\n|---|---|---|---|---|")
    for title, table, contenders in map(ROWS.get, arguments.rows):
        with tempfile.TemporaryDirectory() as folder:
            table().to_csv(path := Path(folder) / "table.csv", index=False)
            ours, peer, theirs = contenders(path)
            own, other = np.min([(seconds(ours), seconds(theirs)) for _ in range(arguments.repeats)], axis=0)
        print(f"| {title} | {own:.2f} s | {peer} | {other:.2f} s | {other / own:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
