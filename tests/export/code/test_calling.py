"""The generated files as their users call them, from programs written by hand."""

import datetime as dt
import re
import subprocess

import attrs
import pytest

import treerules as tr
from tests.model import samples
from tests.support.languages import FILES, HOSTILE, every_kind, need, output_of
from treerules.export.code.languages import LANGUAGES
from treerules.export.sql.formulas import _OPERATIONS
from treerules.export.sql.inputs import _Arithmetic
from treerules.model.formula import OPERATIONS

NOON = tr.Split(tr.Threshold("seen at", dt.datetime(2024, 1, 1, 12), 1), [tr.Leaf("am"), tr.Leaf("pm")])
DAY = tr.Split(tr.Threshold("day", dt.date(2024, 1, 1), 0), [NOON, tr.Leaf("later")])
TREE = tr.Tree(tr.Split(tr.Threshold("age", 30, 0), [DAY, tr.Leaf("old")]))

# Each prints: a whole number; noon, in another zone and with nanoseconds; a microsecond later; a moment whose
# day is another in UTC; nothing known; and then the errors for an absent key and for text as a number.
CALLERS = {
    "javascript": (
        "main.mjs",
        """
        import { predict } from "./model.mjs";
        const row = { age: null, day: NaN, "seen at": null };
        const changes = [
          { age: 31n }, { "seen at": "2024-01-01T13:00:00.000000999+01:00" },
          { "seen at": "2024-01-01 12:00:00.000001" }, { day: new Date("2024-01-01T23:00-02:00") }, {},
        ];
        for (const change of changes) console.log(predict({ ...row, ...change }));
        const wrong = [{ age: "31" }, { day: "2024-02-30" }, { day: "1/2/24" }];
        for (const bad of [{}, ...wrong.map((change) => ({ ...row, ...change }))]) {
          try { predict(bad); } catch (error) { console.log(error.message); }
        }
        """,
        [["node", "main.mjs"]],
        ['has no "age"', '"age" must be a number', '"day" must be a Date', '"day" must be a Date'],
    ),
    "java": (
        "Main.java",
        """
        import java.time.*;
        import java.util.*;
        class Main {
            static void show(String name, Object value) {
                Map<String, Object> row = new HashMap<>(Map.of("age", Float.NaN, "day", Double.NaN));
                row.put("seen at", null);
                row.put(name, value);
                row.values().remove("absent");
                try { System.out.println(Model.predict(row)); }
                catch (IllegalArgumentException error) { System.out.println(error.getMessage()); }
            }
            public static void main(String[] arguments) {
                show("age", new java.math.BigDecimal(31));
                show("seen at", OffsetDateTime.parse("2024-01-01T13:00:00.000000999+01:00"));
                show("seen at", Instant.parse("2024-01-01T12:00:00.000001Z"));
                show("day", ZonedDateTime.parse("2024-01-01T23:00-02:00"));
                show("age", null);
                show("age", "absent");
                show("age", "31");
            }
        }
        """,
        [["javac", "Main.java"], ["java", "Main"]],
        ['has no "age"', '"age" must be a number'],
    ),
    "c": (
        "main.cpp",
        """
        #define MODEL_DECLARATIONS_ONLY
        #include "model.c"
        #include <math.h>
        #include <stdio.h>
        int main() {
            const int64_t none = INT64_MIN, noon = 1704110400000000;
            const model_row rows[] = {
                {31, none, none}, {NAN, none, noon}, {NAN, none, noon + 1}, {NAN, 19724, none},
                {NAN, none, none},
            };
            for (const model_row &row : rows) puts(model_predict(&row));
        }
        """,
        [["gcc", "-c", "model.c"], ["g++", "main.cpp", "model.o"], ["./a.out"]],
        [],
    ),
    "go": (
        "main.go",
        """
        package main
        import ("fmt"; "time")
        func at(text string) *time.Time { moment, _ := time.Parse(time.RFC3339, text); return &moment }
        func main() {
            for _, row := range []Row{
                {Age: Number(31)}, {SeenAt: at("2024-01-01T13:00:00.000000999+01:00")},
                {SeenAt: at("2024-01-01T12:00:00.000001Z")}, {Day: at("2024-01-01T23:00:00-02:00")},
                {},
            } { fmt.Println(Predict(&row)) }
        }
        """,
        [["go", "run", "main.go", "model.go"]],
        [],
    ),
}


@pytest.mark.parametrize(
    "language", ["javascript", *(pytest.param(each, marks=pytest.mark.slow) for each in ("java", "c", "go"))]
)
def test_each_language_takes_its_own_kinds_of_value(language, tmp_path):
    file, caller, commands, errors = CALLERS[language]
    need(*(command[0] for command in commands if "/" not in command[0]))
    (tmp_path / FILES[language]).write_text(tr.to_code(TREE, language, name={"go": "main"}.get(language)))
    (tmp_path / file).write_text(caller)
    lines = [output_of(command, tmp_path) for command in commands][-1].splitlines()
    assert lines[:5] == ["old", "am", "pm", "later", "pm"]
    assert all(error in line for error, line in zip(errors, lines[5:], strict=True))


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_file_says_where_it_came_from(language):
    code = tr.to_code(attrs.evolve(samples.STEERED, origin=tr.Origin(learner="Cart()", rows=4)), language)
    assert [line.lstrip("#/ ") for line in code.splitlines()[:5]] == [
        "Generated by treerules: do not edit. Export the model again instead.",
        f"Fingerprint: {tr.fingerprint(samples.STEERED)}",
        "Origin: Cart(), fitted on 4 rows.",
        "Columns needed:",
        "'income': number",
    ]
    assert re.search(r'return 1;? +(#|//) "bad", weight 4\n', code)


@pytest.mark.parametrize(
    ("language", "name"),
    [("python", "NetPay_eur"), ("java", "netPayEur"), ("c", "net_pay_eur"), ("go", "netPayEur")],
)
def test_a_column_is_named_in_the_languages_own_case(language, name):
    tree = tr.Tree(tr.Split(tr.Threshold("NetPay (eur)", 1, 1), [tr.Leaf(0), tr.Leaf(1)]))
    assert f"{name} <= 1.0" in tr.to_code(tree, language)


def test_javascript_can_stand_inside_a_page():
    code = tr.to_code(every_kind(tr.Target("</script>", classes=HOSTILE)), "javascript")
    assert not re.search("</|<!", code)


def test_every_target_spells_every_operation():
    assert all(language.operations.keys() == OPERATIONS.keys() for language in LANGUAGES.values())
    assert all(name in _OPERATIONS or hasattr(_Arithmetic, name) for name in OPERATIONS.keys() - {"required"})


@pytest.mark.parametrize(
    ("model", "language", "name", "message"),
    [
        (TREE, "rust", None, "Choose from 'python', 'javascript'"),
        (TREE, "java", "my-model", "cannot name java code"),
        (TREE, "java", "String", "cannot name java code"),
        (TREE, "go", "func", "cannot name go code"),
        (TREE.root, "c", None, "Wrap a node"),
        (tr.Tree(tr.Leaf(2**63), target=tr.Target("y")), "c", None, "too large for C"),
    ],
)
def test_bad_arguments(model, language, name, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_code(model, language, name=name)


@pytest.mark.slow
def test_go_reads_a_null_or_an_absent_key_as_missing(tmp_path):
    need("go")
    tree = tr.Tree(tr.Split(tr.Threshold("net pay", 5, 1), [tr.Leaf("low"), tr.Leaf("high")]))
    (tmp_path / "model.go").write_text(tr.to_code(tree, "go", name="main"))
    (tmp_path / "main.go").write_text("""
        package main
        import ("encoding/json"; "fmt")
        func main() {
            var rows []Row
            json.Unmarshal([]byte(`[{}, {"net pay": null}, {"net pay": 0}]`), &rows)
            for _, row := range rows { fmt.Println(Predict(&row)) }
        }
    """)
    assert output_of(["go", "run", "main.go", "model.go"], tmp_path).split() == ["high", "high", "low"]


def test_two_c_models_share_a_file_and_start_from_missing_values(tmp_path):
    need("gcc")
    for name in ("one", "two"):
        (tmp_path / f"{name}.c").write_text(tr.to_code(TREE, "c", name=name))
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "one.c"
        #include "two.c"
        int main(void) {
            one_row first = ONE_ALL_MISSING;
            two_row second = TWO_ALL_MISSING;
            second.age = 31;
            printf("%s %s", one_predict(&first), two_predict(&second));
        }
    """)
    output_of(["gcc", "main.c", "-lm"], tmp_path)
    assert output_of(["./a.out"], tmp_path) == "pm old"


def test_c_refuses_to_build_with_sums_in_another_order(tmp_path):
    need("gcc")
    (tmp_path / "model.c").write_text(tr.to_code(samples.BOOSTED, "c"))
    command = ["gcc", "-c", "-O2", "-funsafe-math-optimizations", "model.c"]
    assert b"#error" in subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stderr


def test_c_is_ascii_whatever_the_text():
    assert tr.to_code(every_kind(tr.Target("größe", classes=["é", "好"])), "c").isascii()
