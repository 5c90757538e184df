"""Drives the tree, the rule table and the form in Chromium."""

import datetime as dt
import re

import pytest
from hypothesis import HealthCheck, Phase, given, settings

import treerules as tr
from tests.export.page.form import assert_form_agrees, branches
from tests.support.shared import table
from treerules.model.tree import outline
from treerules.testing import trees
from treerules.words.numbers import show_text, show_value


@pytest.fixture(scope="module")
def penguins():
    frame, target = table("penguins")
    training, holdout = frame[::2], frame[1::2]
    tree = tr.fit(training, target, tr.Cart(max_depth=3))
    return tree, holdout, tr.to_html(tree, holdout, label="Chinstrap", names={1: "Short bills"})


def boosted(n_classes):
    from sklearn.ensemble import HistGradientBoostingClassifier

    frame, target = table("iris")
    labels = frame.pop(target).replace({} if n_classes == 3 else {"setosa": "virginica"})
    return tr.from_sklearn(HistGradientBoostingClassifier(max_iter=2, max_depth=2).fit(frame, labels))


def every_kind():
    """A chain that tests one feature of each kind. Its leaves have no statistics."""
    features = [
        tr.Feature("__proto__"),
        tr.Feature("nonzero", zero_as_missing=True),
        tr.Feature("day", "date"),
        tr.Feature("moment", "timestamp"),
        tr.Feature("text", "categorical", ("", " ", "0", "a")),
        tr.Feature("code", "categorical", (0, 1, 7)),
        tr.Feature("flag", "categorical", (False, True)),
        tr.Feature("size", "ordered", ("S", "M", "L")),
    ]
    tests = [
        tr.Threshold("__proto__", 0.1 + 0.2),
        tr.Threshold("nonzero", 1e-7, 1),
        tr.Threshold("day", dt.date(2024, 2, 29)),
        tr.Threshold("moment", dt.datetime(2024, 1, 1, 12, 0, 0, 1)),
        tr.Groups("text", [("", "0"), (" ", "a", None)]),
        tr.Groups("code", [(0, 7, None), (1,)], 1),
        tr.Groups("flag", [(True,), (False,)]),
        tr.Groups("size", [("S",), ("M", "L")], 1),
    ]
    root = tr.Leaf(-0.5)
    for number, test in enumerate(tests):
        root = tr.Split(test, (root, tr.Leaf(number / 3)))
    return tr.Tree(root, features, tr.Target("y", "regression"))


def rule_order(page):
    return list(map(int, page.locator("#rules tbody th").all_text_contents()))


def test_branches_fold_by_mouse_and_by_keyboard(visit, penguins):
    tree, _, html = penguins
    page = visit(html)
    everything = branches(page)
    assert len(everything) == len(outline(tree).nodes)
    first, second = outline(tree).children[0]
    page.locator(".node").nth(first).click()
    assert branches(page) == everything[: first + 1] + everything[second:]
    assert page.locator(":focus").get_attribute("aria-expanded") == "false"
    page.keyboard.press("Enter")
    assert branches(page) == everything
    for key in ("ArrowDown", "ArrowLeft", "ArrowLeft", "ArrowUp", "ArrowLeft"):
        page.keyboard.press(key)
    assert branches(page) == ["All rows"]
    page.click("#unfold")
    assert branches(page) == everything
    page.click("#fold")
    assert branches(page) == [everything[at] for at in (0, first, second)]


def test_a_leaf_shows_its_rule_and_sql_in_the_chosen_dialect(visit, penguins):
    tree, _, html = penguins
    page, rule = visit(html), tr.rules(tree)[2]
    page.click("#fold")
    page.click("#rule-3 button")
    statement = page.locator(".statement b").all_text_contents()
    assert " and ".join(statement[:-1]) == re.sub(
        r"\((.*? or missing)\)", r"\1", tr.rule_table(tree, plain=True)["conditions"][2]
    )
    assert statement[-1] == rule.prediction
    page.select_option("#dialect", "mysql")
    assert page.text_content(".leaf pre") == f"WHERE {tr.to_where(rule, 'mysql')}"
    page.click("#sql .copy")
    outputs = ["prediction", "probability", "rule_id"]
    assert page.evaluate("navigator.clipboard.readText()") == tr.to_select(
        tree, "mysql", "your_table", keep="*", outputs=outputs, label="Chinstrap"
    )


def test_wording_is_plain_and_the_exact_is_one_step_away(visit):
    tree = tr.fit({"Records": ["no"] * 3 + ["yes"] * 2, "y": list("aaabb")}, "y", tr.Cart())
    page = visit(tr.to_html(tree))
    assert sorted(branches(page)[1:]) == ["Records = no", "Records = yes"]
    assert "take the branch with the most training rows" in page.inner_text("#tree-notes")
    assert "missing" not in page.inner_text("#rules table")
    page.check("#exact")
    assert sorted(branches(page)[1:]) == ["Records = yes", "Records is missing or anything but yes"]
    assert "Records is missing or anything but yes" in page.inner_text("#rules table")


def test_the_table_sorts_by_value_with_unknown_figures_last(visit, penguins):
    tree, holdout, _ = penguins
    holdout = holdout[tr.rule_id(tree, holdout) != 2]
    page = visit(tr.to_html(tree, holdout, label="Chinstrap"))
    found = tr.rule_table(tree, holdout, label="Chinstrap")
    rates = {rule: rate for rule, rate in zip(found["rule_id"], found["rate"]) if rate is not None}
    unknown = [rule for rule in found["rule_id"] if rule not in rates]
    page.get_by_role("button", name="Rate of Chinstrap holdout").click()
    assert rule_order(page) == sorted(rates, key=lambda rule: -rates[rule]) + unknown
    page.keyboard.press("Enter")
    assert rule_order(page) == sorted(rates, key=rates.get) + unknown
    assert page.locator("[aria-sort]").get_attribute("aria-sort") == "ascending"
    page.click("#rules thead button")
    assert rule_order(page) == found["rule_id"]


def test_names_are_typed_and_kept_in_a_saved_copy(visit, penguins):
    page, name = visit(penguins[2]), "</script><!--<b>Long & deep"
    page.click("#rule-2 button")
    page.fill(".naming", name)
    with page.expect_download() as download:
        page.click("#save")
    page = visit(download.value.path().read_text(encoding="utf-8"))
    for place in ("#nodes .is-leaf", "#rules"):
        assert page.locator(f"{place} .name").all_text_contents()[:3] == ["Short bills", name, ""]
    assert_form_agrees(page, penguins[0])


def test_the_form_reads_every_kind_of_feature(visit):
    assert_form_agrees(visit(tr.to_html(every_kind())), every_kind(), limit=None)


def test_the_form_refuses_a_number_that_could_be_misread(visit, penguins):
    page = visit(penguins[2])
    field = page.locator("#try input").first
    field.fill(" 40.5 ")
    assert "this row" in page.inner_text(".lit.is-leaf")  # and so not by colour alone
    assert page.locator("#rules .lit").count() == 1
    for text in ("1,500", "0x10", "12 mm"):
        field.fill(text)
        assert "needs a number" in page.inner_text("#result")
        assert field.get_attribute("aria-invalid") == "true"
        assert page.locator(".lit").count() == 0
    page.get_by_role("button", name="Clear").click()
    assert page.locator("[aria-invalid], .problem").count() == 0


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_ensemble_shows_one_tree_at_a_time(visit, n_classes):
    model = boosted(n_classes)
    page = visit(tr.to_html(model))
    assert_form_agrees(page, model, model.trees[0], limit=30)
    page.get_by_label("Next tree").click()
    assert page.inner_text("#tree-caption") == f"Tree 2 adds to the score of {model.classes[1]}."
    assert_form_agrees(page, model, model.trees[1], limit=30)
    page.click(".is-leaf .node")
    assert "to the score" in page.inner_text(".statement")
    page.fill("#tree-number", "99")
    page.keyboard.press("Enter")
    assert page.input_value("#tree-number") == str(len(model.trees))


def test_hostile_text_stays_text(visit):
    attacks = [
        "</script><script>throw 1</script>",
        "<!--<script>",
        "<img src=data:, onerror='throw 2'>",
        "\"'><i id=intruder>&amp;",
        "</style></title></template></select></pre>${x}`{{ 7*7 }}{0}\\",
        "\u2028\r\n\u202e纹理",
    ]
    name, target, label = " ".join(attacks), "".join(attacks[::-1]), "".join(attacks)
    data = {name: attacks * 2, target: [label, *attacks[1:]] * 2}
    tree = tr.with_notes(tr.fit(data, target, tr.Id3()), attacks[2])
    for model in (tree, tr.Ensemble([tree, tree])):
        names = {1: attacks[0]} if model is tree else None
        page = visit(tr.to_html(model, data, label=label, title=attacks[4], names=names))
        assert page.title() == page.text_content("h1") == attacks[4]
        page.click(".is-leaf .node")
        assert page.locator("img, #intruder").count() == 0
        assert page.locator("script").count() == 4
        assert page.text_content("#try label") == show_text(name)
        assert page.text_content("#level-title") == f"Rate of {show_value(label)}"
        assert set(page.locator("#nodes .is-leaf .answer").all_text_contents()) == set(
            map(show_value, tree.classes)
        )
        assert_form_agrees(page, model, tree)


def test_it_fits_a_phone_and_a4(visit, penguins):
    long = "x" * 90
    wordy = tr.fit({long: [long + "a", long + "b"], "y" + long: ["a" + long, "b"]}, "y" + long, tr.Cart())
    for html in (tr.to_html(wordy), penguins[2]):
        page = visit(html, width=360)
        page.click(".is-leaf .node")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 695, "height": 1000})  # A4 between the margins
    assert page.evaluate("document.documentElement.scrollWidth") == 695
    assert page.locator("nav, #try, .controls").filter(visible=True).count() == 0
    assert re.search(rb"/MediaBox \[0 0 59[45][.\d]* 84[12]", page.pdf(prefer_css_page_size=True))


@pytest.mark.parametrize("n_leaves", [60, pytest.param(1500, marks=pytest.mark.slow)])
def test_a_large_deep_tree_opens_folded_and_prints_every_rule(visit, n_leaves):
    root = tr.Leaf(0.5)
    for cut in range(1, n_leaves):
        root = tr.Split(tr.Threshold("x", cut), (root, tr.Leaf(cut + 0.5)))
    page = visit(tr.to_html(tr.Tree(root)))
    rows = page.locator("#rules tbody tr").filter(visible=True)
    assert len(branches(page)) <= 64
    assert rows.count() == 50
    page.fill("#try input", "0")
    assert page.text_content(".lit.is-leaf .note") == "rule 1"
    page.click("#fold")
    page.emulate_media(media="print")
    assert rows.count() == n_leaves
    page.emulate_media(media="screen")
    page.click("#all-rules")
    assert rows.count() == n_leaves


@pytest.mark.slow
@settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(tree=trees())
def test_the_form_equals_predict_for_any_tree(visit, tree):
    assert_form_agrees(visit(tr.to_html(tree)), tree)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["credit_data", "ames", "watermelon_3"])
def test_the_form_equals_predict_on_real_tables(visit, name):
    frame, target = table(name)
    tree = tr.fit(
        frame, target, tr.Cart(max_leaf_nodes=20), ignore=[each for each in frame if each == "编号"]
    )
    assert_form_agrees(visit(tr.to_html(tree, frame)), tree, limit=None)
