import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import treerules as tr
from tests.files.helpers import every
from tests.support.shared import ROOT
from treerules.cli.main import treerules
from treerules.cli.messages import in_flags, without_passwords
from treerules.errors import Option

FIT = "fit penguins.csv --target species"
PAGE = ROOT / "docs" / "command-line.md"


@pytest.mark.parametrize(
    ("line", "message"),
    every(
        3,
        [
            ("fti", "No such command"),
            ("fit penguins.csv", "--target"),
            ("fit --target y", "either a file"),
            ("fit absent.csv --target y", "No such file"),
            ("fit penguins.csv --target specie", "Did you mean 'species'?"),
            ("fit penguins.csv --target sex", "first in line 5"),
            (f"{FIT} --max-deep 3", "--max-depth"),
            (f"{FIT} --max-depth deep", "--max-depth must be a whole number"),
            (f"{FIT} --confidence 0.1", "--algorithm c45"),
            (f"{FIT} --class-weight Adelie", "yes=2"),
            (f"{FIT} --class-weight Emperor=2", "Emperor"),
            (f"{FIT} --ordered sex=male", "'female' in line 3"),
            (f"{FIT} --ignore sx", "--ignore 'sx'"),
            (f"{FIT} --folds 1", "at least 2"),
            (f"{FIT} --metric rmse", "'accuracy'"),
            (f"{FIT} --table t", "--url with --table"),
            (f"{FIT} --out-of-core --folds 3", "in memory"),
            (f"{FIT} -o penguins.csv", "would replace an input"),
            (f"{FIT} -o absent/model.json", "folder does not exist"),
            (f"{FIT} -o -", "standard output"),
            ("fit penguins.csv --target sex --out-of-core", "missing in line 5"),
            ("fit penguins.csv --target specie --out-of-core", "Did you mean 'species'?"),
            ("export model.json", "--to"),
            ("export model.json --dialect sqlite --label Emperor", "not 'Emperor'"),
            ("export model.json --to sql", "--dialect"),
            ("export model.json --to sql --dialect oracle", "'postgres'"),
            ("export model.json --to python --dialect sqlite", "--dialect is for --to sql"),
            ("export model.json --to python --max-depth 2", "whole tree"),
            ("export model.json --to png", "-o"),
            ("export model.json --to svg -o tree.png", "not that of --to svg"),
            ("export model.json --dialect sqlite --returns probability", "label from 'Adelie'"),
            ("export absent.json --to text", "absent.json"),
            ("export penguins.csv --to text", "JSON"),
            ("predict model.json iris.csv", "has no column"),
            ("predict model.json penguins.csv -o out.ods", "not supported"),
            ("predict model.json penguins.csv -o .", "not a regular file"),
            ("rules model.json --target y", "--data"),
            ("verify model.json --sql absent.sql", "Cannot read"),
            ("verify model.json --url absent.duckdb", "Cannot connect"),
            ("verify model.json --url sqlite:///absent.db", "Cannot connect"),
            ("fit --url iris.csv --table t --target y", "not a DuckDB or SQLite file"),
            ("verify model.json --url nosuch://x", "Cannot connect"),
            ("diff model.json", "NEW"),
            ("export model.json --dialect sqlite --view v", "--table"),
            ("export model.json --dialect sqlite --returns rule_id --returns prediction", "--returns once"),
            ("export model.json --to html --target y", "--data"),
            ("export model.json --to dot --tree 2", "single tree"),
            (f"{FIT} --n-trees 5", "--algorithm forest"),
            (f"{FIT} --monotone island", "Income=decreasing"),
            (f"{FIT} --label Emperor -o new.json", "Emperor"),
            ("import model.json", "model.json"),
            ("recount model.json penguins.csv -o model.json", "would replace an input"),
        ],
    ),
)
def test_a_mistake_gives_one_line_and_writes_nothing(mistake, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in mistake(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help(run):
    assert set(treerules.commands) == {
        *("fit", "import", "distill", "export", "predict", "rules", "recount", "verify", "diff"),
        *("score", "explain"),
    }
    assert "Commands:" in run("", code=2).err
    assert "version" in run("--version").out
    for name in treerules.commands:
        assert f"Usage: treerules {name}" in run(f"{name} -h").out


@pytest.mark.slow
def test_the_cure_that_a_message_names_works(run, mistake):
    Path("t.csv").write_bytes("x;y\n1.234;é\n2.345;b\nmax_depth=;b\n".encode("cp1252"))
    line = "fit t.csv --target y --folds 0"
    for cure in ("--encoding 'cp1252'", "--na 'max_depth='", "--decimal '.'"):
        assert cure in mistake(line)
        line += f" {cure}"
    assert "classification of y" in run(line).out


def test_only_the_commands_own_flags_are_named():
    parts = [
        *("max_depth=2 in 'a_b': ", Option("max_depth", bare=True), ", ", Option("ignore", ["it, too", "x"])),
        *(
            ", ",
            Option("skip", 0),
            ", ",
            Option("header", False),
            ", ",
            Option("ordered", {"size": ["S", "M"]}),
        ),
        *(", ", Option("task"), " or ", Option("threads", 2)),
    ]
    flags = {"--max-depth", "--a-b", "--ignore", "--skip", "--header", "--no-header", "--ordered", "--task"}
    assert in_flags(tr.TreeRulesError(*parts), flags) == (
        "max_depth=2 in 'a_b': --max-depth, --ignore 'it, too' --ignore 'x', --skip 0, --no-header, "
        "--ordered 'size=S,M', --task or threads=2"
    )


@pytest.mark.parametrize(
    "url",
    every(
        3,
        [
            "nosuch://ann:s3cret@db/x",
            "nosuch://ann:s3cret@s3cond@db/x",
            "nosuch://ann:s3cret%2Fs3cond@db:port/x",
            "nosuch://db/x?password=s3cret&y=1",
            "nosuch:///?odbc_connect=UID%3Dann%3BPWD%3Ds3cret",
            "host=db password=s3cret",
            "nosuch:/ann:s3cret@db/x",
        ],
    ),
)
def test_passwords_never_appear(mistake, url):
    for line in ("verify model.json --url={}", "verify model.json {}", "fit {} --target y"):
        assert "s3c" not in mistake(line.format(shlex.quote(url)))


def test_a_password_is_hidden_in_its_decoded_form():
    assert without_passwords("bad password a/b.", ["x://ann:a%2Fb@db"]) == "bad password ***."


@pytest.mark.parametrize(("trouble", "code"), [(KeyboardInterrupt, 130), (MemoryError, 2), (KeyError, 70)])
def test_trouble_never_looks_like_a_difference(run, monkeypatch, trouble, code):
    def fail(path):
        raise trouble

    monkeypatch.setattr(tr, "load", fail)
    assert run("diff model.json model.json", code=code).out == ""


def test_a_terminated_run_leaves_no_draft(run, monkeypatch):
    before = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", lambda file: signal.raise_signal(signal.SIGTERM))
    run("predict model.json penguins.csv -o out.csv", code=130)
    assert set(Path().iterdir()) == before


@pytest.mark.slow
def test_a_process_reads_a_pipe_and_writes_utf8_in_any_locale(run):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "treerules", "fit", "/dev/stdin", "--target", "y", "--max-depth", "1"],
        input="x,y\n1,是\n2,否\n".encode(),
        capture_output=True,
        env=os.environ | ascii_only,
    )
    assert done.returncode == 0
    assert "then 是" in done.stdout.decode()


def test_a_closed_pipe_is_no_difference(run):
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "treerules", "diff", "model.json", "model.json"]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_manual_lists_every_flag():
    flags = {flag for each in treerules.commands.values() for option in each.params for flag in option.opts}
    listed = set(
        re.findall(r"--[a-z-]+", PAGE.read_text("utf-8") + (PAGE.parent / "files.md").read_text("utf-8"))
    )
    assert {flag for flag in flags if flag.startswith("--")} <= listed


def test_the_manuals_session_prints_what_it_shows(run):
    Path("examples").mkdir()
    Path("examples/data").symlink_to(ROOT / "examples" / "data")
    blocks = re.findall(r"```console\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    steps = re.findall(r"^\$ treerules (.*)\n((?:[^$].*\n|\n)*)", "".join(blocks), re.MULTILINE)
    assert {line.split()[0] for line, _ in steps} >= set(treerules.commands) - {"import"}
    for line, shown in steps:
        _, out, err = run(line, code=int(line.startswith("diff")))
        assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), ".*"), out + err, re.DOTALL), out
