"""`examples/generated` shows today's exports. To refresh it: python examples/generate_samples.py"""

import runpy

from tests.support.shared import ROOT


def test_the_committed_samples_are_fresh():
    fresh = runpy.run_path(str(ROOT / "examples" / "generate_samples.py"))["samples"]()
    folder = ROOT / "examples" / "generated"
    assert {
        path.name: path.read_text(encoding="utf-8") for path in folder.iterdir() if path.is_file()
    } == fresh
