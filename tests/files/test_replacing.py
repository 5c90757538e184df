import os

import treerules as tr
from tests.files.helpers import refusal

TREE = tr.Tree(tr.Leaf("a"))


def test_a_replaced_file_keeps_its_owner_and_mode(saved):
    path = saved("old")
    owner = (
        (1234, 5678)
        if os.geteuid() == 0
        else (os.geteuid(), os.getgroups()[-1] if os.getgroups() else os.getegid())
    )
    os.chown(path, *owner)
    path.chmod(0o640)
    tr.save(TREE, path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (*owner, 0o640)
    assert tr.load(path) == TREE


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for name in ("loop", "loop/model.json"):
        with refusal("Cannot write"):
            tr.save(TREE, tmp_path / name)
    assert [path.is_symlink() for path in tmp_path.iterdir()] == [True]
