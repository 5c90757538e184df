import functools
import gc
import json
import operator
import os
import stat
from pathlib import Path

import pytest
from hypothesis import given

import treerules as tr
from tests.model.samples import BOOSTED, CLASSIFIER, CUT_OFF, FOREST, RATES, REGRESSOR, SOFTMAX, STEERED
from treerules import Leaf
from treerules.testing import trees

# Files as each format version wrote them. They are never rewritten: every later release must open them.
SAVED = Path(__file__).parent / "saved"
FILES = {
    "1-classifier": CLASSIFIER,
    "1-regressor": REGRESSOR,
    "2-steered": STEERED,
    "2-rates": RATES,
    "2-forest": FOREST,
    "2-boosted": BOOSTED,
    "2-softmax": SOFTMAX,
    "3-cut-off": CUT_OFF,
    "3-rates": RATES,
}


@pytest.mark.parametrize(("name", "model"), FILES.items())
def test_files_of_every_format_version_open_whole(name, model):
    loaded = tr.load(SAVED / f"{name}.json")
    assert (loaded, loaded.origin) == (model, model.origin)
    assert [each.had_missing for each in loaded.features] == [each.had_missing for each in model.features]


@given(trees(unreachable=True))
def test_json_is_strict_and_round_trips(tree):
    text = tr.to_json(tree)
    json.loads(text, parse_constant=pytest.fail)
    assert tr.from_json(text) == tree
    assert tr.to_json(tr.from_json(text)) == text


def test_an_edited_leaf_changes_one_line():
    before, after = (
        tr.to_json(tree).splitlines() for tree in (REGRESSOR, tr.replace(REGRESSOR, 1, Leaf(0.0)))
    )
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1


def test_a_file_cut_off_anywhere_is_refused():
    text = tr.to_json(REGRESSOR).rstrip()
    for length in range(len(text)):
        with pytest.raises(tr.TreeRulesError, match="damaged"):
            tr.from_json(text[:length])


def test_a_file_that_lost_any_node_or_entry_is_refused():
    whole = json.loads(tr.to_json(CLASSIFIER))
    nodes = whole["nodes"]
    damaged = [{key: whole[key] for key in whole if key != lost} for lost in whole]
    damaged += [whole | {"nodes": nodes[:lost] + nodes[lost + 1 :]} for lost in range(len(nodes))]
    damaged += [
        whole | {"nodes": [*nodes[:at], {key: node[key] for key in node if key != lost}, *nodes[at + 1 :]]}
        for at, node in enumerate(nodes)
        for lost in node.keys() - {"stats"}
    ]
    for document in damaged:
        with pytest.raises(tr.TreeRulesError, match=r"damaged|not a treerules model"):
            tr.from_json(json.dumps(document))


def test_an_ensemble_that_lost_any_tree_or_entry_is_refused():
    whole = json.loads(tr.to_json(BOOSTED))
    damaged = [{key: whole[key] for key in whole if key != lost} for lost in whole]
    for document in [*damaged, whole | {"trees": whole["trees"][1:]}]:
        with pytest.raises(tr.TreeRulesError, match=r"damaged|not a treerules model"):
            tr.from_json(json.dumps(document))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"at": 2.5', '"at": 3, "at": 2.5', "'at' is repeated"),
        ('"criterion"', '"nodes": [], "criterion"', "'nodes' is repeated"),
        ('"mean": 6.0', '"mean": 6.0, "mean": 6.0', "'mean' is repeated"),
        ('"value": 1.0', f'"value": {10**400}', "too large"),
        ('"at": 2.5', f'"at": {10**400}', "too large"),
        ('"at": 2.5', '"at": 1e400', "too large"),
        ('"at": 2.5', '"at": NaN', "must be a number"),
        ('"mean": 6.0', f'"mean": {10**400}', "damaged"),
        ('"at": 2.5', '"at": 2.5, "value": 1.0', "just one of"),
        ('"origin": {}', '"origin": []', "should be an object"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_edit_is_refused_on_loading(old, new, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.from_json(tr.to_json(REGRESSOR).replace(old, new))


@pytest.mark.parametrize("beside", ["format", "task", "kind", "at", "value", "mean"])
def test_an_unknown_key_is_named_wherever_it_stands(beside):
    text = tr.to_json(REGRESSOR).replace(f'"{beside}":', f'"remark": 1, "{beside}":')
    with pytest.warns(tr.TreeRulesWarning, match="does not know: 'remark'") as caught:
        assert tr.from_json(text) == REGRESSOR
    assert len(caught) == 1


def places(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [found for key in keys for found in [(*path, key), *places(value[key], (*path, key))]]


@pytest.mark.filterwarnings("ignore:The model has keys")
@pytest.mark.parametrize(
    "model",
    [BOOSTED, STEERED, *(pytest.param(each, marks=pytest.mark.slow) for each in (CLASSIFIER, FOREST, RATES))],
)
def test_any_wrong_value_is_refused_or_gives_a_model_that_works(model):
    text = tr.to_json(model)
    for *path, last in places(json.loads(text)):
        for value in (None, [], "x", -1, 1.5, True, 10**400):
            document = json.loads(text)
            functools.reduce(operator.getitem, path, document)[last] = value
            try:
                loaded = tr.from_json(json.dumps(document))
            except tr.TreeRulesError:
                continue
            assert tr.from_json(tr.to_json(loaded)) == loaded
            names = ["unread", *(each.name for each in loaded.features)]  # a lone leaf may have no features
            assert len(tr.predict(loaded, dict.fromkeys(names, [None] * 9))) == 9


def test_loading_leaves_the_garbage_collector_as_it_was():
    for switch, is_on in ((gc.disable, False), (gc.enable, True)):
        switch()
        with pytest.raises(tr.TreeRulesError):
            tr.from_json("{")
        assert gc.isenabled() == is_on


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "new.json").write_text('{"format": "treerules", "version": 999}')
    with pytest.raises(tr.TreeRulesError, match=r"new\.json.*version 999.*Upgrade"):
        tr.load(tmp_path / "new.json")


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.json"
    tr.save(REGRESSOR, path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(tr.TreeRulesError, match="No space left"):
        tr.save(CLASSIFIER, path)
    assert (tr.load(path), list(tmp_path.iterdir())) == (REGRESSOR, [path])


def test_saving_again_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "model.json", tmp_path / "latest.json"
    tr.save(REGRESSOR, path)
    path.chmod(0o600)
    link.symlink_to(path)
    tr.save(CLASSIFIER, link)
    assert (tr.load(path), stat.S_IMODE(path.stat().st_mode)) == (CLASSIFIER, 0o600)


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(tr.TreeRulesError, match=r"Cannot write.*absent"):
        tr.save(REGRESSOR, tmp_path / "absent" / "model.json")
    with pytest.raises(tr.TreeRulesError, match=r"Cannot read.*absent"):
        tr.load(tmp_path / "absent.json")
