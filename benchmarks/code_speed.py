"""Microseconds of processor time for a row in generated code, beside m2cgen's and LightGBM's own predict.

Run: python benchmarks/code_speed.py [trees [leaves [language ...]]]
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import m2cgen
import numpy as np
from sklearn.tree import DecisionTreeClassifier
from workloads import synthetic

import treerules as tr

N_ROWS, N_FEATURES, ROUNDS = 10_000, 20, 7
NAMES = [f"x{at}" for at in range(N_FEATURES)]

# Each program loads the rows, scores them ROUNDS times, and prints its best round's seconds.
C = """
#include <stdio.h>
#include <string.h>
#include <time.h>
#include "model.c"
int main(void) {
    static double rows[N_ROWS][N_FEATURES];
    if (!fread(rows, sizeof rows, 1, fopen("rows", "rb"))) return 1;
    double best = 1e9, out[2];
    volatile double sink;
    for (int round = 0; round < ROUNDS; round++) {
        const clock_t start = clock();
        for (int at = 0; at < N_ROWS; at++) { CALL; sink = out[1]; }
        const double taken = (double)(clock() - start) / CLOCKS_PER_SEC;
        if (taken < best) best = taken;
    }
    printf("%g", best);
}
"""
GO = """
package main
import ("encoding/binary"; "fmt"; "math"; "os"; "syscall")
func now() float64 {
    var usage syscall.Rusage
    syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
    return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
var sink float64
func main() {
    rows := make([][N_FEATURES]float64, N_ROWS)
    file, _ := os.Open("rows")
    binary.Read(file, binary.LittleEndian, rows)
    best := 1e9
    for round := 0; round < ROUNDS; round++ {
        start := now()
        for _, x := range rows { sink += CALL[1] }
        best = math.Min(best, now()-start)
    }
    fmt.Print(best)
}
"""
JAVA = """
import java.nio.*;
import java.util.*;
public class Main {
    static double sink;
    public static void main(String[] arguments) throws Exception {
        byte[] bytes = java.nio.file.Files.readAllBytes(java.nio.file.Path.of("rows"));
        DoubleBuffer numbers = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer();
        double[][] rows = new double[N_ROWS][N_FEATURES];
        List<Map<String, Double>> maps = new ArrayList<>();
        for (double[] row : rows) {
            numbers.get(row);
            Map<String, Double> map = new HashMap<>();
            for (int k = 0; k < row.length; k++) map.put(("x" + k).intern(), row[k]);
            maps.add(map);
        }
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        double best = 1e9;
        for (int round = 0; round < 3 * ROUNDS; round++) {
            long start = clock.getCurrentThreadCpuTime();
            for (int at = 0; at < N_ROWS; at++) sink += CALL[1];
            best = Math.min(best, (clock.getCurrentThreadCpuTime() - start) / 1e9);
        }
        System.out.print(best);
    }
}
"""
JAVASCRIPT = """
import { readFileSync } from "node:fs";
import * as model from "./model.mjs";
const numbers = new Float64Array(new Uint8Array(readFileSync("rows")).buffer);
const rows = Array.from({ length: N_ROWS }, (_, at) =>
  [...numbers.slice(N_FEATURES * at, N_FEATURES * (at + 1))]);
const objects = rows.map((row) => Object.fromEntries(row.map((value, k) => [`x${k}`, value])));
let best = Infinity, sink = 0;
for (let round = 0; round < ROUNDS; round++) {
  const start = process.cpuUsage();
  for (let at = 0; at < N_ROWS; at++) sink += CALL[1];
  const { user, system } = process.cpuUsage(start);
  best = Math.min(best, (user + system) / 1e6);
}
console.log(best);
"""


def programs(name, model, source):
    """For treerules and for m2cgen, a function that writes the code, and a call. Then how to run them."""
    cells = ", ".join(f"CELLS[{at}]" for at in range(N_FEATURES))
    match name:
        case "c":
            row = "&(model_row){" + cells.replace("CELLS", "rows[at]") + "}"
            ours = (lambda: tr.to_code(model, "c"), f"model_predict_proba({row}, out)")
            theirs = (lambda: m2cgen.export_to_c(source), "score(rows[at], out)")
            return ours, theirs, "model.c", "main.c", C, "gcc -O2 main.c -lm && ./a.out"
        case "go":
            row = "&Row{" + cells.replace("CELLS", "x") + "}"
            ours = (lambda: tr.to_code(model, "go", name="main"), f"PredictProba({row})")
            theirs = (lambda: "package main\n" + m2cgen.export_to_go(source), "score(x[:])")
            return ours, theirs, "model.go", "main.go", GO, "go run main.go model.go"
        case "java":
            ours = (lambda: tr.to_code(model, "java"), "Model.predictProba(maps.get(at))")
            theirs = (lambda: m2cgen.export_to_java(source), "Model.score(rows[at])")
            return ours, theirs, "Model.java", "Main.java", JAVA, "javac *.java && java Main"
    ours = (lambda: tr.to_code(model, "javascript"), "model.predictProba(objects[at])")
    theirs = (lambda: m2cgen.export_to_javascript(source) + "\nexport { score };", "model.score(rows[at])")
    return ours, theirs, "model.mjs", "main.mjs", JAVASCRIPT, "node main.mjs"


def compiled(name, model, source, rows):
    *pair, file, main, program, command = programs(name, model, source)
    for write, call in pair:
        with tempfile.TemporaryDirectory() as folder:
            rows.astype("<f8").tofile(Path(folder, "rows"))
            Path(folder, file).write_text(write())
            text = program.replace("CALL", call)
            for constant in ("N_ROWS", "N_FEATURES", "ROUNDS"):
                text = text.replace(constant, str(globals()[constant]))
            Path(folder, main).write_text(text)
            done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
            yield None if done.returncode else float(done.stdout) / N_ROWS


def best_of(function, items):
    def once():
        start = time.process_time()
        for item in items:
            function(item)
        return (time.process_time() - start) / len(items)

    return min(once() for _ in range(ROUNDS))


def interpreted(model, source, rows):
    ours, theirs, lists = {}, {}, rows[:1000].tolist()
    exec(tr.to_code(model, "python"), ours)
    yield best_of(ours["predict_proba"], [dict(zip(NAMES, row)) for row in lists])
    with contextlib.suppress(RecursionError, MemoryError):
        exec(m2cgen.export_to_python(source), theirs)
    yield best_of(theirs["score"], lists) if "score" in theirs else None


def print_row(name, seconds):
    print(
        f"| {name} | "
        + " | ".join("fails" if each is None else f"{each * 1e6:.3g}" for each in seconds)
        + " |"
    )


n_trees, n_leaves = (int(each) for each in [*sys.argv[1:3], *["100", "31"][len(sys.argv) - 1 :]])
x, y = synthetic(20_000 + N_ROWS, N_FEATURES, missing=0.05)
source = lightgbm.LGBMClassifier(n_estimators=n_trees, num_leaves=n_leaves, n_jobs=1, verbose=-1)
source.fit(x[N_ROWS:], y[N_ROWS:])
model, rows = tr.from_lightgbm(source, feature_names=NAMES), np.ascontiguousarray(x[:N_ROWS])
sys.setrecursionlimit(100_000)  # for m2cgen

print("| Language | treerules | m2cgen |\n|---|---|---|")
for name in sys.argv[3:] or ["c", "go", "java", "javascript", "python"]:
    print_row(
        name, interpreted(model, source, rows) if name == "python" else compiled(name, model, source, rows)
    )
whole = best_of(lambda table: source.booster_.predict(table, num_threads=1), [rows]) / N_ROWS
single = best_of(lambda row: source.booster_.predict(row, num_threads=1), list(rows[:500, None]))
print(f"\nLightGBM's predict: {whole * 1e6:.3g} for all rows at once, {single * 1e6:.3g} for one at a time")

print("\n| One tree in Python | treerules | m2cgen |\n|---|---|---|")
for depth in (3, 8):
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(np.nan_to_num(x[N_ROWS:]), y[N_ROWS:])
    print_row(
        f"depth {depth}", interpreted(tr.from_sklearn(tree, feature_names=NAMES), tree, np.nan_to_num(rows))
    )
