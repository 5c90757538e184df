"""The languages of `to_code`: their toolchains and linters, and models that strain them."""

import contextlib
import datetime as dt
import math
import random
import shutil
import subprocess
import sys
from unittest import mock

import attrs
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import treerules as tr
from treerules import testing
from treerules.export.code.languages import LANGUAGES
from treerules.export.code.source import to_code
from treerules.model.ensemble import Cutoff, Ensemble
from treerules.model.origin import Origin
from treerules.model.steps import LINKS
from treerules.testing.ingredients import NAMES, TEXT

PROGRAMS = {
    "python": [],
    "javascript": ["node"],
    "java": ["javac", "java"],
    "c": ["gcc", "g++"],
    "go": ["go", "gofmt"],
}
FILES = {
    "python": "model.py",
    "javascript": "model.mjs",
    "java": "Model.java",
    "c": "model.c",
    "go": "model.go",
}

HOSTILE = (
    *(
        "*/",
        "/*",
        "// x",
        "\\u0041",
        "\\u000a",
        "\\",
        "??/",
        "???=",
        "a\0b",
        "\0",
        "__proto__",
        "constructor",
    ),
    *(
        "</script>",
        "<!--",
        "${x}",
        "`",
        '"""',
        "'",
        "%d",
        "{0}",
        "\u2028",
        "\u202e",
        "\ufeff",
        "\r",
        "\x7f",
        "🌳",
    ),
    *(
        "class",
        "int",
        "func",
        "lambda",
        "new",
        "linux",
        "errno",
        "row",
        "Row",
        "x",
        "l",
        "isnan",
        "NaN",
        "NULL",
    ),
    *(
        "a b",
        "a_b",
        "aB",
        "A B",
        "ﬁ",
        "fi",
        "1st",
        "",
        "好瓜",
        "readText",
        "+build",
        "//go:build x",
        "# noqa",
    ),
    *("coding: xyz", "long " * 30, "宽" * 40, "\x01" + "1", "3:a"),
)
"""Text that some compiler, formatter or page takes for syntax, and names that collide."""


def need(*programs):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not on the PATH")


@pytest.fixture
def language(request):
    need(*PROGRAMS[request.param])
    return request.param


def in_each_language(*, quick=()):
    """Runs a test with each `language` in turn. All but the `quick` ones count as slow."""
    cases = [pytest.param(name, marks=[] if name in quick else pytest.mark.slow) for name in LANGUAGES]
    return pytest.mark.parametrize("language", cases, indirect=True)


def assert_exact(model, language, **options):
    report = tr.verify(model, language=language, **options)
    assert report.ok, str(report)


@contextlib.contextmanager
def in_tables(language):
    """Writes even a small model as a large one is. A tree in Python is always a ladder."""
    changed = attrs.evolve(
        LANGUAGES[language], takes_ladders=lambda size: size.is_tree and language == "python"
    )
    with mock.patch.dict(LANGUAGES, {language: changed}):
        yield


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), (done.stdout + done.stderr)[:3000]
    return done.stdout


def assert_clean(language, models, folder, **options):
    """The language's usual checks say nothing about any of the models, as ladders or as tables."""
    paths = []
    for number, model in enumerate(models):
        for form, layout in enumerate((contextlib.nullcontext(), in_tables(language))):
            name = f"M{number}x{form}" if language == "java" else f"m{number}x{form}"
            paths.append(f"{name}/{name}{LANGUAGES[language].endings[-1 if language == 'javascript' else 0]}")
            (folder / name).mkdir()
            with layout:
                (folder / paths[-1]).write_text(
                    to_code(model, language, name=name, **options), encoding="utf-8"
                )
    (folder / "go.mod").write_text("module linted\n\ngo 1.17\n")
    ruff, strict = [sys.executable, "-m", "ruff"], ["-Wall", "-Wextra", "-pedantic", "-c", *paths]
    commands = {
        "python": [[*ruff, "check", "--isolated", "-q"], [*ruff, "format", "--isolated", "-q", "--diff"]],
        "javascript": [["tsc", "--allowJs", "--checkJs", "--strict", "--noEmit", *paths]],
        "java": [["javac", "-J-XX:TieredStopAtLevel=1", "-Xlint:all", "-encoding", "ASCII", *paths]],
        "c": [["gcc", "-std=c99", *strict], ["g++", "-x", "c++", *strict]],
        "go": [["go", "vet", "./..."], ["gofmt", "-d", "."]],
    }
    for command in commands[language]:
        need(command[0])
        assert output_of(command, folder) == ""


def hostile_trees(**options):
    words = st.sampled_from(HOSTILE)
    drawn = testing.trees(names=words | NAMES, text=words | TEXT, target=words, unreachable=True, **options)
    return st.builds(lambda tree, notes: attrs.evolve(tree, origin=Origin(notes=notes)), drawn, words)


@st.composite
def hostile_ensembles(draw, features=6):
    """With every link, rule for the label, precision and last step."""
    first = draw(hostile_trees(features=features, max_leaves=8, task="classification"))
    columns = [
        attrs.evolve(each, zero_as_missing=each.kind == "numeric" and draw(st.booleans()))
        for each in first.features
    ]
    link, classes = draw(st.sampled_from(sorted(LINKS))), first.classes
    task = draw(st.sampled_from(LINKS[link].tasks))
    target = first.target if task == "classification" else tr.Target("y", task)
    is_forest = link == "identity" and task == "classification"
    kind = {"classes": classes} if is_forest else {"task": "regression"}
    members = draw(st.lists(hostile_trees(features=columns, max_leaves=6, **kind), min_size=2, max_size=4))
    is_single = not is_forest and draw(st.booleans())
    if not is_forest:
        members = [_with_random_leaves(tree, draw(st.integers(0, 99)), is_single) for tree in members]
    n_scores = 1 if not target.classes or (link == "sigmoid" and len(classes) == 2) else len(classes)
    numbers = st.lists(
        st.sampled_from([0.0, -0.0, 0.25, -700.5, 800.0]), min_size=n_scores, max_size=n_scores
    )
    cutoff = None
    if len(target.classes) == 2 and draw(st.booleans()):
        label = draw(st.sampled_from(classes[-n_scores:]))
        cutoff = Cutoff(label, draw(st.sampled_from([0.0, 0.5, -0.1])), draw(st.booleans()))
    steps = {name: draw(st.sampled_from([1, 3, 0.7])) for name in ("divisor", "scale", "temperature")}
    precision = "float32" if is_single else "float64"
    return Ensemble(
        members,
        columns,
        target,
        start=draw(numbers),
        bias=draw(numbers),
        precision=precision,
        link=link,
        cutoff=cutoff,
        origin=first.origin,
        **steps,
    )


def _with_random_leaves(tree, seed, is_single):
    draw = random.Random(seed)
    for rule in range(1, tree.n_leaves + 1):
        value = draw.gauss(0, 1)
        tree = tr.replace(tree, rule, tr.Leaf(float(np.float32(value)) if is_single else value))
    return tree


def examples(strategy, count):
    """Drawn at once, as one run of a compiler can then take them all. The first, simplest one is left out."""
    found = []
    count = max(count, count * settings().max_examples // 100)
    quiet = settings(max_examples=count + 1, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    quiet(given(strategy)(lambda value: found.append(value)))()
    return found[1:]


def every_kind(target, names=HOSTILE):
    """A tree with each kind of test, and every hostile text as a name and as a category."""
    tests = [
        tr.Threshold("*/", 0.1, 1),
        tr.Threshold("\\u000a", -math.inf, 0),
        tr.Threshold("??/", math.inf, 1),
        tr.Threshold("zero", -1, 1),
        tr.Threshold("__proto__", dt.date(1969, 12, 30), 1),
        tr.Threshold("class", dt.datetime(1969, 2, 3, 4, 5, 6, 7), 0),
        tr.Groups("a\0b", [[True], [False, None]], 1),
        tr.Groups("a b", [[2**40, -1], [], [0, None]], 1),
        tr.Groups("a_b", [[0.5, None], [1e30]], 0),
        tr.Groups("", [[None], []], 1),
        tr.Groups("</script>", [HOSTILE[:1], HOSTILE[1::2], [*HOSTILE[2::2], None]], 1),
    ]
    tests += [tr.Threshold(name, 0, 0) for name in names if name not in {each.feature for each in tests}]
    values = iter(target.classes * 99 if target.classes else np.arange(999) / 64)
    node = tr.Leaf(next(values))
    for test in reversed(tests):
        node = tr.Split(test, [node, *(tr.Leaf(next(values)) for _ in range(test.n_branches - 1))])
    features = [attrs.evolve(each, zero_as_missing=each.name == "zero") for each in tr.Tree(node).features]
    return tr.Tree(node, features, target, origin=Origin(notes=" ".join(HOSTILE) + "\\"))


def large_ensemble(n_trees, n_leaves):
    """Random trees on 20 numbers."""
    draw, features = random.Random(0), tuple(tr.Feature(f"x{at}") for at in range(20))

    def tree():
        nodes = [tr.Leaf(draw.gauss(0, 0.1)) for _ in range(n_leaves)]
        while len(nodes) > 1:
            test = tr.Threshold(draw.choice(features).name, draw.gauss(0, 1), draw.randrange(2))
            nodes.append(tr.Split(test, [nodes.pop(draw.randrange(len(nodes))) for _ in range(2)]))
        return tr.Tree(nodes[0], features, tr.Target("y", "regression"))

    return Ensemble([tree() for _ in range(n_trees)], features)
