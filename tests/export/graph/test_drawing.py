import pytest

import treerules as tr
from tests.support.graphviz import need_graphviz

TREE = tr.Tree(tr.Split(tr.Threshold("密度", 0.5), [tr.Leaf("否"), tr.Leaf("是")]))


@pytest.fixture
def picture():
    need_graphviz()
    return tr.draw(TREE)


def test_gives_svg_and_png(picture):
    assert picture.dot == tr.to_dot(TREE)
    assert ">密度<" in picture.svg
    assert "&lt;= 0.5" in picture.svg
    assert picture.png.startswith(b"\x89PNG")


def test_a_notebook_gets_the_svg(picture):
    assert picture._repr_svg_() == picture.svg


def test_saves_by_the_ending_of_the_name(picture, tmp_path):
    picture.save(tmp_path / "tree.svg")
    picture.save(str(tmp_path / "tree.PNG"))
    with pytest.raises(tr.TreeRulesError, match=r"\.svg or \.png"):
        picture.save(tmp_path / "tree.jpg")
    with pytest.raises(tr.TreeRulesError, match="folder exists"):
        picture.save(tmp_path / "absent" / "tree.svg")
    saved = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert saved == {"tree.svg": picture.svg.encode(), "tree.PNG": picture.png}


def test_takes_a_depth_limit():
    need_graphviz()
    assert "2 leaves hidden" in tr.draw(TREE, max_depth=0).svg


def test_warns_when_a_png_is_shrunk():
    need_graphviz()
    names = [f"{number:0150}" for number in range(40)]
    wide = tr.Tree(tr.Split(tr.Groups("x", [[name] for name in names]), [tr.Leaf("a")] * 40))
    with pytest.warns(tr.TreeRulesWarning, match="Use SVG"):
        assert tr.draw(wide).png


def test_says_how_to_install_graphviz(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(tr.TreeRulesError, match="install graphviz"):
        tr.draw(TREE)


def test_a_failure_of_graphviz_is_reported_and_keeps_the_old_file(picture, tmp_path):
    path = tmp_path / "tree.svg"
    path.write_text("old")
    with pytest.raises(tr.TreeRulesError, match="syntax error"):
        type(picture)("digraph {").save(path)
    assert path.read_text() == "old"
