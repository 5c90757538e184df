import re
import runpy
import sys

import matplotlib
import pytest

from tests.support.graphviz import need_graphviz
from tests.support.shared import ROOT

matplotlib.use("agg")
PAGE = (ROOT / "docs" / "walkthroughs.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["id3", "c45", pytest.param("cart", marks=pytest.mark.slow)])
def test_the_manual_shows_what_a_walkthrough_prints_and_draws(name, tmp_path, monkeypatch, capsys):
    if name != "cart":
        need_graphviz()
    script = ROOT / "examples" / f"{name}_walkthrough.py"
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")

    (section,) = (part for part in PAGE.split("\n## ")[1:] if script.name in part)
    printed, quoted = capsys.readouterr().out, re.findall(r"```text\n(.*?)```", section, re.DOTALL)
    assert quoted
    assert [block for block in quoted if block not in printed] == []
    assert {path.name for path in tmp_path.iterdir()} == set(re.findall(r"\(img/(.*?)\)", section))
