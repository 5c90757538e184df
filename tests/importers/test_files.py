import gzip
import json
import pickle
import re
import subprocess
import sys

import pytest

import treerules as tr
from tests.support.boosted import IMPORTERS, imported
from treerules.importers.files import from_file

SAVERS = {
    "lightgbm.txt": lambda source, path: source.booster_.save_model(path),
    "lightgbm.json": lambda source, path: path.write_text(json.dumps(source.booster_.dump_model())),
    "xgboost.json": lambda source, path: source.save_model(path),
    "xgboost.ubj": lambda source, path: source.save_model(path),
    "catboost.json": lambda source, path: source.save_model(str(path), format="json"),
    "catboost.cbm": lambda source, path: source.save_model(str(path)),
}


def saved(name, folder):
    case = imported(name.partition(".")[0], "penguins_mass", 5)
    SAVERS[name](case.source, folder / name)
    return case, folder / name


@pytest.mark.parametrize("name", SAVERS)
def test_the_content_names_the_library(name, tmp_path):
    case, path = saved(name, tmp_path)
    assert from_file(path.rename(tmp_path / "model"), data=case.data) == case.model


def test_lightgbm_xgboost_and_catboost_need_no_library(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["lightgbm", "xgboost", "catboost", "sklearn", "scipy", "pandas"]))
import json, treerules
from treerules.importers.files import from_file
for path, data in json.load(sys.stdin).items():
    try:
        treerules.save(from_file(path, data=data), path + ".out")
    except treerules.TreeRulesError as error:
        print(error)
"""
    cases = [saved(name, tmp_path) for name in SAVERS]
    tables = json.dumps({str(path): case.data.astype(object).to_dict("list") for case, path in cases})
    printed = subprocess.check_output([sys.executable, "-c", script], input=tables, text=True)
    assert printed.startswith("Cannot import a .cbm file without CatBoost: save the model with format='json'")
    for case, path in cases[:-1]:
        assert (tr.predict(tr.load(f"{path}.out"), case.data) == case.source.predict(case.data)).all()


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_that_is_cut_short_is_refused(name, tmp_path):
    case, path = saved(name, tmp_path)
    content = path.read_bytes()
    for size in (0, 5, len(content) // 2, len(content) - 30):
        path.write_bytes(content[:size])
        for importer in (from_file, IMPORTERS[case.library]):
            with pytest.raises(tr.TreeRulesError, match="is not a whole model"):
                importer(path, data=case.data)


@pytest.mark.parametrize(
    "edit",
    [
        (r"left_child=\S+", "left_child=0"),
        (r"left_child=\S+", "left_child=99"),
        ("split_feature=", "split_feature=9"),
    ],
)
def test_nodes_that_form_no_tree_are_refused(edit, tmp_path):
    _, path = saved("lightgbm.txt", tmp_path)
    path.write_text(re.sub(*edit, path.read_text(), count=1))
    with pytest.raises(tr.TreeRulesError, match="is not a whole model"):
        from_file(path)


def test_other_files_are_refused(tmp_path):
    case, path = saved("lightgbm.txt", tmp_path)
    with pytest.raises(tr.TreeRulesError, match="missing is not for LightGBM"):
        from_file(path, missing=0)
    with pytest.raises(tr.TreeRulesError, match="is not a whole model as XGBoost saves it"):
        IMPORTERS["xgboost"](path)
    with pytest.raises(tr.TreeRulesError, match=r"Cannot read .*absent.*No such file"):
        from_file(tmp_path / "absent")
    booster = imported("xgboost", "penguins_mass", 5).source.get_booster()
    others = {
        "a treerules model already": tr.to_json(case.model).encode(),
        "a pickle.*load it yourself": pickle.dumps(booster),
        "a pickle": pickle.dumps(booster, protocol=0),
        "compressed": gzip.compress(path.read_bytes()),
        "an XGBoost dump.*save_model": f"[{','.join(booster.get_dump(dump_format='json'))}]".encode(),
        "an XGBoost dump": "".join(booster.get_dump()).encode(),
        "PMML": b'<?xml version="1.0"?>\n<PMML version="4.4"></PMML>',
    }
    for form, content in others.items():
        path.write_bytes(content)
        with pytest.raises(tr.TreeRulesError, match=f"is {form}"):
            from_file(path)
