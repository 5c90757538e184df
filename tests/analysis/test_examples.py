import runpy
import shutil
import subprocess
import sys

import pytest

import treerules as tr
from tests.support.shared import ROOT
from treerules.testing import assert_exports_agree

EXAMPLES = ROOT / "examples"


def test_the_review_ends_in_the_deployed_tree(tmp_path, monkeypatch, capsys, penguins):
    monkeypatch.setattr(sys, "argv", ["review_penguins.py", str(tmp_path / "out")])
    runpy.run_path(str(EXAMPLES / "review_penguins.py"), run_name="__main__")

    tree = tr.load(tmp_path / "out" / "penguins.json")
    assert tree == tr.load(EXAMPLES / "deployed" / "penguins.json")
    assert_exports_agree(tree, dialect="sqlite", sql=(tmp_path / "out" / "penguins.sql").read_text("utf-8"))
    printed = capsys.readouterr().out
    overridden = penguins[(penguins.island == "Torgersen") & (penguins.flipper_length_mm > 206)]
    assert f"in 1 region, on {len(overridden)} of 344 rows" in printed
    assert "they hold 0% of the table" in printed
    assert "Chinstrap" not in set(penguins.species[penguins.island == "Torgersen"])


@pytest.fixture
def copied(tmp_path):
    """The guard as a user has it: outside this repository and its pytest settings."""
    return shutil.copytree(EXAMPLES, tmp_path / "copy")


def run_guard(folder):
    options = ["--tb=no", "--hypothesis-profile=ci"]  # that profile is seeded and has no deadline
    command = [sys.executable, "-m", "pytest", *options, "test_deployed_tree.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_guard_passes(copied):
    finished = run_guard(copied)
    assert finished.returncode == 0, finished.stdout
    assert "7 passed" in finished.stdout


@pytest.mark.slow
def test_each_of_the_guards_tests_notices_a_spoiled_tree(copied):
    path = copied / "deployed" / "penguins.json"
    tr.save(tr.replace(tr.load(path), 2, tr.Leaf("Gentoo", tr.ClassStats([9, 0, 0]))), path)
    finished = run_guard(copied)
    assert "7 failed" in finished.stdout, finished.stdout
