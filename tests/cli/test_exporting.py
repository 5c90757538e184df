import shutil
from pathlib import Path

import pytest

import treerules as tr
from treerules.export.page.document import to_html


@pytest.mark.parametrize(
    ("flags", "export"),
    [
        ("--to python", tr.to_python),
        ("--to go --name scores", lambda tree: tr.to_code(tree, "go", name="scores")),
        ("--to dot", tr.to_dot),
        (
            "--to dot --label Gentoo --plain --no-percentages",
            lambda tree: tr.to_dot(tree, label="Gentoo", plain=True, percentages=False),
        ),
        (
            "--dialect sqlite --table s.t --keep id --view v --returns rule_id --returns probability "
            "--label Gentoo",
            lambda tree: tr.to_select(
                tree,
                "sqlite",
                ["s", "t"],
                keep=["id"],
                view="v",
                outputs=["rule_id", "probability"],
                label="Gentoo",
            ),
        ),
        (
            "--to html --data penguins.csv --label Gentoo --title Birds --segment 1=Small --dialect duckdb",
            lambda tree: to_html(
                tree, "penguins.csv", label="Gentoo", title="Birds", names={1: "Small"}, dialect="duckdb"
            ),
        ),
        ("--to text --max-depth 1", lambda tree: tr.to_text(tree, max_depth=1)),
        ("--to sql --dialect postgres", lambda tree: tr.to_sql(tree, "postgres")),
        ("--dialect mysql --returns rule_id", lambda tree: tr.to_sql(tree, "mysql", output="rule_id")),
        (
            "--dialect sqlite --label Gentoo --alias p --column island=is% --readable --escape pyformat",
            lambda tree: tr.to_sql(
                tree,
                "sqlite",
                output="probability",
                label="Gentoo",
                alias="p",
                columns={"island": "is%"},
                readable=True,
                escape="pyformat",
            ),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_exports_are_the_librarys(run, model, flags, export):
    expected = export(model).removesuffix("\n") + "\n"
    assert run(f"export model.json {flags}") == (0, expected, "")
    assert run(f"export model.json {flags} -o out") == (0, "", "")
    assert Path("out").read_text("utf-8") == expected


def test_a_language_goes_by_the_files_ending(run, model):
    for file, language, name in [
        ("m.mjs", "javascript", None),
        ("Birds.java", "java", "Birds"),
        ("m.h", "c", None),
    ]:
        run(f"export model.json -o {file}")
        assert Path(file).read_text("utf-8") == tr.to_code(model, language, name=name)


@pytest.mark.slow
def test_a_label_takes_the_type_of_the_classes(run):
    for labels, typed in (([0, 1], "1"), (["0", "1"], "1"), ([False, True], "true")):
        tree = tr.fit({"x": [1, 2], "y": labels}, "y", tr.Cart())
        tr.save(tree, "t.json")
        sql = tr.to_sql(tree, "duckdb", output="probability", label=labels[1])
        assert run(f"export t.json --dialect duckdb --label {typed}").out == sql + "\n"


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_pictures_go_by_the_files_ending(run):
    run("export model.json -o tree.SVG")
    run("export model.json -o tree.png")
    assert "Gentoo</text>" in Path("tree.SVG").read_text("utf-8")
    assert Path("tree.png").read_bytes().startswith(b"\x89PNG")
