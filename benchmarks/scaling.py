"""How time grows with rows and leaves, and what importing, C4.5 and extreme tables cost.

Run: python benchmarks/scaling.py [the src folder of another version, to compare the exports with]
"""

import contextlib
import functools
import gc
import os
import subprocess
import sys
import tempfile
import timeit
import warnings
from pathlib import Path

import numpy as np
from database import apart
from speed import peak_bytes
from workloads import reference_tables, synthetic

import treerules as tr


def seconds(run, repeats=3):
    return min(timeit.repeat(run, gc.enable, number=1, repeat=repeats))


def print_growth(title, small, large):
    print(f"| {title} | {small:.2f} s | {large:.2f} s | {large / small:.1f}× |", flush=True)


def fit_time(n_rows):
    x, y = synthetic(n_rows)
    return seconds(lambda: tr.fit(x, y, tr.Cart(max_depth=8), threads=1))


def export_times(n_leaves, path):
    """Each is timed on a freshly loaded tree, as a tree keeps what was derived from it."""
    tr.save(tr.fit(*synthetic(n_leaves, n_classes=0), tr.Cart()), path)
    jobs = {
        "to_python": tr.to_python,
        "to_sql": functools.partial(tr.to_sql, dialect="duckdb"),
        "to_dot": tr.to_dot,
        "to_text": tr.to_text,
        "save": functools.partial(tr.save, path=path),
    }
    times = {name: seconds(functools.partial(job, tr.load(path)), 1) for name, job in jobs.items()}
    return times | {"load": seconds(lambda: tr.load(path), 1)}


def import_time(module, folder):
    """With compiled bytecode, as after an install."""
    code = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
    return min(
        float(subprocess.check_output([sys.executable, "-c", code], env=environment)) for _ in range(9)
    )


def print_cost(title, *arguments):
    def run():
        with contextlib.suppress(tr.TreeRulesError):
            tr.fit(*arguments, threads=1)

    print(f"| {title} | {seconds(run):.2f} s | {peak_bytes(run) / 2**20:.0f} MiB |", flush=True)


def compare_exports(other):
    with tempfile.TemporaryDirectory() as folder:
        own = apart(export_times, 100_000, Path(folder, "tree.json"))
        sys.path.insert(0, other)  # which a new process inherits
        theirs = apart(export_times, 100_000, Path(folder, "tree.json"))
    print("| 100,000 leaves | This version | The other | Speed-up |\n|---|---|---|---|")
    for name in own:
        print_growth(f"`{name}`", own[name], theirs[name])


def main():
    warnings.simplefilter("ignore", tr.TreeRulesWarning)
    print("| Work | Small | Large | Growth |\n|---|---|---|---|")
    print_growth("`fit`, 100,000 and 1,000,000 rows", fit_time(100_000), fit_time(1_000_000))
    with tempfile.TemporaryDirectory() as folder:
        small, large = (export_times(n_leaves, Path(folder, "tree.json")) for n_leaves in (10_000, 100_000))
        for name in small:
            print_growth(f"`{name}`, 10,000 and 100,000 leaves", small[name], large[name])
        print_growth(
            "`import numpy` and `treerules`", *(import_time(m, folder) for m in ("numpy", "treerules"))
        )

    print("\n| Fit | Time | Peak memory |\n|---|---|---|")
    [adult] = [(x, y) for name, _, x, y in reference_tables() if name == "adult"]
    print_cost("`C45()` on adult, 5,000 rows", *adult, tr.C45())
    print_cost("The default tree on adult", *adult)
    x, y = synthetic(1_000_000, 8, n_classes=10)
    levels = np.random.default_rng(0).integers(0, 100_000, len(y))
    table = {"text": [f"level {level}" for level in levels], "number": x[:, 0]}
    print_cost("100,000 text levels, 1,000,000 rows, 10 classes, depth 8", table, y, tr.Cart(max_depth=8))
    print_cost(
        "256 classes, 100,000 × 20, depth 8",
        *synthetic(100_000, n_classes=256),
        tr.Cart(criterion="gini", max_depth=8),
    )
    print_cost("1,000 classes: refused", *synthetic(100_000, n_classes=1000), tr.Cart(criterion="gini"))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        compare_exports(sys.argv[1])
    else:
        main()
