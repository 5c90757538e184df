"""Rows a second of contributions on one thread, beside LightGBM's pred_contrib; and of C's scores of a batch.

Run: python benchmarks/contributions.py [numpy] [c] [sql] [batch]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import lightgbm
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from workloads import synthetic

import treerules as tr

N_ROWS, N_FEATURES = 20_000, 20
FEW = 2_000  # for what takes the same time on each row
NAMES = [f"x{at}" for at in range(N_FEATURES)]

# It prints the seconds of its best round. The struct is just its numbers, as the model tests every column.
C = """
#include <stdio.h>
#include <time.h>
#include "model.c"
int main(void) {
    static model_row rows[N_ROWS];
    static double out[2 * N_ROWS];
    const size_t count = fread(rows, sizeof *rows, N_ROWS, fopen("rows", "rb"));
    double best = 1e9;
    for (int round = 0; round < 3; round++) {
        const clock_t start = clock();
        CALL;
        const double taken = (double)(clock() - start) / CLOCKS_PER_SEC;
        if (taken < best) best = taken;
    }
    printf("%g %g", best, out[0]);
}
"""


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def trained(n_trees, n_leaves):
    source = lightgbm.LGBMClassifier(n_estimators=n_trees, num_leaves=n_leaves, n_jobs=1, verbose=-1)
    source.fit(x[N_ROWS:], y[N_ROWS:])
    return source.booster_, tr.from_lightgbm(source, feature_names=NAMES)


def in_c(code, call, rows):
    """Rows a second."""
    with tempfile.TemporaryDirectory() as folder:
        rows.astype("<f8").tofile(Path(folder, "rows"))
        Path(folder, "model.c").write_text(code)
        Path(folder, "main.c").write_text(C.replace("CALL", call).replace("N_ROWS", str(N_ROWS)))
        printed = subprocess.check_output("gcc -O2 main.c -lm && ./a.out", shell=True, cwd=folder, text=True)
    return len(rows) / float(printed.split()[0])


def report(work, ours, theirs):
    print(f"| {work} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2g}x |")


asked = sys.argv[1:] or ["numpy", "c", "sql", "batch"]
threadpool_limits(1)
x, y = synthetic(2 * N_ROWS, N_FEATURES, missing=0.05)
rows = np.ascontiguousarray(x[:N_ROWS])
print("| Work | Rows a second | LightGBM | Ratio |\n|---|---|---|---|")
if asked != ["batch"]:
    source, model = trained(100, 31)
    theirs = FEW / seconds(lambda: source.predict(rows[:FEW], pred_contrib=True, num_threads=1))
if "numpy" in asked:
    report("contributions, with its set-up", N_ROWS / seconds(lambda: tr.contributions(model, rows)), theirs)
if "c" in asked:
    call = "for (size_t at = 0; at < count; at++) model_contributions(&rows[at], out)"
    report("C, row by row", in_c(tr.to_code(model, "c", reasons=True), call, rows[:FEW]), theirs)
if "sql" in asked:
    connection = duckdb.connect(config={"threads": 1})
    connection.from_df(pd.DataFrame(rows[:FEW], columns=NAMES)).create("loans")
    sql = tr.to_select(model, "duckdb", "loans", outputs="contributions")
    speed = FEW / seconds(lambda: connection.execute(sql).fetchall())
    report(f"DuckDB, {len(sql.encode()) / 1e6:.2f} MB of SQL", speed, theirs)
if "batch" in asked:
    source, model = trained(500, 64)
    theirs = N_ROWS / min(seconds(lambda: source.predict(rows, num_threads=1)) for _ in range(2))
    speed = in_c(tr.to_code(model, "c"), "model_predict_proba_many(rows, count, out)", rows)
    report("C, probabilities of 500 trees of 64 leaves", speed, theirs)
