"""Whether a reader of the page in Chromium is told, in plain words, all that decides an answer."""

import datetime as dt
import re
import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import treerules as tr
from tests.export.page.form import assert_form_agrees, branches, fill_in
from tests.support.deployed import MODELS
from treerules.export.sql.dialects import DIALECTS
from treerules.model.inputs import needed_columns

pytestmark = pytest.mark.slow

LONG = {"bad": "defaulted_within_12_months", "good": "repaid_in_full_and_on_time"}
A4 = 695  # pixels between the margins


@pytest.fixture(scope="module")
def loans():
    random, n = np.random.default_rng(0), 1200
    frame = pd.DataFrame(
        {
            "seniority": random.integers(0, 6, n),
            "income": random.integers(40, 110, n),
            "records": pd.Categorical(random.choice(["no", "yes"], n)),
        }
    )
    risk = 0.05 + 0.4 * (frame.seniority == 0) + 0.2 * (frame.income < 74) + 0.2 * (frame.records == "yes")
    return frame.assign(status=np.where(random.random(n) < risk, "bad", "good"))


@pytest.fixture(scope="module")
def boosted(loans):
    lightgbm = pytest.importorskip("lightgbm")
    source = lightgbm.LGBMClassifier(n_estimators=3, num_leaves=8, verbose=-1)
    return tr.from_lightgbm(source.fit(loans.drop(columns="status"), loans.status.to_numpy()))


@pytest.fixture(scope="module")
def tree(loans):
    return tr.fit(loans, "status", tr.Cart(max_depth=2))


def page_of(model, *data, **options):
    """In one dialect, which is quicker."""
    return tr.to_html(model, *data, dialect="sqlite", **options)


def prose(page):
    """All that a reader sees, but the SQL."""
    return page.inner_text("body").replace(page.inner_text("#sql pre"), "")


def amount(page, name):
    return float(page.get_attribute(f"#result .{name}", "value"))


def test_a_lightgbm_model_reads_without_its_arithmetic(visit, boosted):
    page = visit(page_of(boosted))
    fill_in(page, seniority=0)
    assert not re.search(r"e-\d|0000|9999|sigmoid|raw score|target|!=", prose(page), re.IGNORECASE)
    assert page.inner_text("h1") == "A boosted model"
    assert {"seniority <= 0 or missing", "seniority > 0"} <= set(branches(page))
    assert "The answer is bad where that is more likely than not" in page.inner_text("#summary")
    assert "holds the starting score" in page.inner_text("#tree-caption")
    page.check("#exact")
    assert "seniority > 1.0000000180025095e-35" in branches(page)
    assert "sigmoid(raw score)" in page.inner_text("#summary")
    page.get_by_label("Next tree").click()
    assert "starting score" not in page.inner_text("#tree-caption")


@pytest.mark.parametrize(
    ("cut", "words"),
    [
        (73.50000000000001, "x <= 73.5"),
        (2.9999998807907104, "x < 3"),
        (149999.99218749997, "x < 150000"),
        (-1.0000000180025096e-35, "x < 0"),
        (1700000123.5000002, "x <= 1700000123.5"),
        (0.123456789, "x <= 0.123456789"),
    ],
)
def test_a_short_threshold_keeps_its_number_on_the_right_side(visit, cut, words):
    stump = tr.Tree(tr.Split(tr.Threshold("x", cut, 1), [tr.Leaf("left"), tr.Leaf("right")]))
    assert branches(visit(page_of(stump)))[1] == words
    assert tr.predict(stump, {"x": [float(words.split()[-1])]})[0] == ("left" if "<=" in words else "right")


def test_missing_or_another_category_cannot_be_read_as_neither(visit):
    rows = {"home": [*"abcdefg", None], "y": list("pqqqqqqq")}
    tree = tr.fit(rows, "y", tr.Cart(level_penalty=False))
    page, words = visit(page_of(tree)), "home is missing or anything but a"
    assert words in tr.to_text(tree, plain=True)
    for is_exact in (False, True):
        page.set_checked("#exact", is_exact)
        assert words in branches(page)
        assert words in page.inner_text("#rules")


def test_a_rate_has_its_unit_and_an_interval(visit):
    rows = {"age": [20, 20, 50, 50], "years": [100, 100, 400, 350], "claims": [20, 25, 30, 26]}
    tree = tr.fit(rows, "claims", tr.Cart(criterion="poisson", max_depth=1), exposure="years")
    page = visit(page_of(tree))
    fill_in(page, age=50)
    for place in (".lede", "#level-title", "#rules thead", "#result"):
        assert "claims per unit of years" in page.inner_text(place)
    interval = re.search(r"95% interval of ([\d.]+) to ([\d.]+)\.", page.inner_text("#result")).groups()
    assert page.inner_text("#result .prediction") == "0.07467"
    assert list(map(float, interval)) == pytest.approx(chi2.ppf([0.025, 0.975], [112, 114]) / 1500, rel=1e-3)


def test_the_cutoff_stands_beside_an_answer_that_it_decides(visit, tree, boosted):
    for model in (tr.with_cutoff(tree, "bad", 0.2), tr.with_cutoff(boosted, "bad", 0.2)):
        page = visit(page_of(model))
        fill_in(page, seniority=3, income=50)
        assert page.inner_text("#result .prediction") == "bad"
        assert "The cut-off for bad is 20%." in page.inner_text("#result")
        assert re.search("bad where its probability is .* cut-off of 20%", page.inner_text("#summary"))
    assert "bad where its probability is at least 0.2" in str(tr.with_cutoff(tree, "bad", 0.2))


@pytest.mark.parametrize("answers", [("good", "bad"), (0.5, 1.5)])
def test_pooled_rules_say_so_and_why(visit, answers):
    # Each side of `old` rises with debt, but the two sides cross.
    cells = [(0, 0, 1), (0, 1, 6), (1, 0, 2), (1, 1, 3), (2, 0, 8), (2, 1, 9)]
    rows = [(debt, old, answers[at < bad]) for debt, old, bad in cells for at in range(10)]
    frame = pd.DataFrame(rows, columns=["debt", "old", "y"])
    start = tr.fit(frame, "y", tr.Cart())
    label = {"label": "bad"} if start.classes else {}
    with pytest.warns(tr.TreeRulesWarning, match="pooled"):
        tree = tr.fit(frame, "y", tr.Cart(monotone={"debt": "increasing"}, **label), start=start)
    low, high = (tr.rule_id(tree, {"debt": [debt], "old": [1]})[0] for debt in (0, 1))
    page, why = visit(page_of(tree)), "so that as debt rises, the pr"
    assert f"Rules {min(low, high)}, {max(low, high)} were pooled, {why}" in str(tree)
    assert "pooled" not in str(start)
    assert page.locator("#rules .pooled").count() == 2
    fill_in(page, debt=0, old=1)
    assert page.inner_text(".lit.is-leaf .note") == f"rule {low}, pooled"
    assert why in page.inner_text("#result")
    assert why in page.inner_text("#tree-notes")


def test_the_verdict_on_drift_allows_for_chance(visit, loans):
    training, holdout = loans[:400], loans[400:520]
    bushy = tr.fit(training, "status", tr.Cart())
    drift = visit(page_of(bushy, holdout)).locator("#drift")
    assert float(drift.locator("b").inner_text()) > 0.25
    assert "no sign of a shift" in drift.inner_text()
    moved = loans[400:].query("income < 60")
    assert "a large shift" in visit(page_of(bushy, moved)).inner_text("#drift")


def test_names_are_saved_beside_their_field_and_not_lost_in_silence(visit, tree):
    page, prompts = visit(page_of(tree, title="Loans: 2031/Q1")), []

    def is_asked_to_stay():
        return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    page.click("#rule-2 button")
    assert not is_asked_to_stay()
    page.fill(".naming", "Newcomers")
    page.once("dialog", lambda dialog: (prompts.append(dialog.type), dialog.dismiss()))
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert (prompts, page.input_value(".naming")) == (["beforeunload"], "Newcomers")
    field, button = (page.locator(each).bounding_box() for each in (".naming", ".leaf .save"))
    assert abs(field["y"] - button["y"]) < 50
    with page.expect_download() as download:
        page.click(".leaf .save")
    assert download.value.suggested_filename == f"Loans-2031-Q1-{tr.fingerprint(tree)}.html"
    assert not is_asked_to_stay()


@pytest.mark.parametrize(("media", "width"), [("screen", 1024), ("print", A4)])
def test_long_class_names_leave_the_rules_their_room(visit, loans, media, width):
    frame = loans.assign(status=loans.status.map(LONG))
    tree = tr.fit(frame[:800], "status", tr.Cart(max_depth=2, class_weight="balanced"))
    page = visit(page_of(tree, frame[800:]), width)
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    heights = page.locator("#rules .plain li").evaluate_all("all => all.map((each) => each.offsetHeight)")
    assert max(heights) < 25  # one line


def test_dates_have_a_whole_hint_and_a_bad_one_gets_an_example(visit):
    later = tr.Split(tr.Threshold("moment", dt.datetime(2024, 1, 1, 12)), [tr.Leaf("p"), tr.Leaf("q")])
    page = visit(page_of(tr.Tree(tr.Split(tr.Threshold("day", dt.date(2024, 2, 29)), [later, tr.Leaf("r")]))))
    hint = page.locator("#try small", has_text="in UTC")
    assert hint.evaluate("hint => hint.offsetHeight > 0 && hint.scrollWidth <= hint.clientWidth")
    for name, bad in {"day": "2023-02-30", "moment": "noon"}.items():
        fill_in(page, **{name: bad})
        example = re.fullmatch(f"{name} needs a date.* such as (.*)\\.", page.inner_text("#result"))[1]
        assert page.get_by_label(name).get_attribute("aria-invalid") == "true"
        fill_in(page, **{name: example})
        assert page.inner_text("#result .prediction") == "r"


def test_the_select_keeps_the_tables_key(visit, loans, tree, boosted):
    connection = sqlite3.connect(":memory:")
    loans.to_sql("your_table", connection, index_label="your_key")
    for model in (tree, boosted):
        scored = pd.read_sql(visit(page_of(model)).text_content("#sql pre"), connection, "your_key")
        assert scored.prediction[loans.index].tolist() == tr.predict(model, loans).tolist()
    connection.close()


def test_a_large_model_offers_every_dialect(visit, loans):
    tree = tr.fit(loans, "status", tr.Cart(max_leaf_nodes=120))
    page = visit(tr.to_html(tree))
    assert set(page.locator("#dialect option").all_text_contents()) == set(DIALECTS)
    page.click("#rule-3 button")
    page.select_option("#dialect", "mysql")
    page.wait_for_selector("text=Copy for mysql")
    outputs = ["prediction", "probability", "rule_id"]
    select = tr.to_select(tree, "mysql", "your_table", keep="*", outputs=outputs, label="bad")
    assert page.text_content("#sql pre") == select
    assert page.text_content(".leaf pre") == f"WHERE {tr.to_where(tr.rules(tree)[2], 'mysql')}"


def test_a_printout_gives_the_values_of_the_row_that_it_marks(visit, tree):
    page = visit(page_of(tree))
    fill_in(page, seniority=4321, income=50)
    assert not page.is_visible("#tried")
    page.emulate_media(media="print")
    assert re.search(r"seniority\s+4321.*income\s+50.*status: ", page.inner_text("#tried"), re.DOTALL)
    page.evaluate("document.querySelector('#try form').reset()")
    assert not page.is_visible("#tried")


def test_a_class_that_is_a_number_is_not_read_as_an_amount(visit):
    page = visit(page_of(tr.fit({"x": [0, 0, 0, 0, 1], "y": [1, 1, 1, 0, 0]}, "y", tr.Cart())))
    fill_in(page, x=0)
    lines = page.locator("#result p").all_inner_texts()
    assert lines[1:3] == ["Probability of class 1: 75%", "Probability of class 0: 25%"]


def test_the_sticky_heading_never_hides_the_focused_row(visit, loans):
    page = visit(page_of(tr.fit(loans, "status", tr.Cart(max_leaf_nodes=30))))
    page.focus("#rule-30 button")
    for _ in range(20):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate("""async () => {
          await new Promise(requestAnimationFrame);
          const { x, y, width } = document.activeElement.getBoundingClientRect();
          return document.elementFromPoint(x + width / 2, y + 1) === document.activeElement;
        }""")


ACCOUNTS = {
    "derived": "gap = max(loan - price, 2) * `a b`",
    "derived tree": "ltv = loan / price",
    "looked up": "tables that turn loan, home into numbers",
    "calibrated": "include a calibration",
    "folds": "600 points where the odds of good are 50 to 1",
    "folds with a cut-off": "cut-off of 65%",
    "transformed": "undoes a logarithm, adds -1 and squares it",
    "offset first": "own start is added too",
    "tree with points": "gains 20 points each time those odds double",
}


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_input_and_step_is_told_and_can_be_tried(visit, name):
    model = MODELS[name]
    page = visit(page_of(model))
    assert ACCOUNTS.get(name, "") in prose(page)
    row = {each.name: "own" if each.has_levels else 2.5 for each in needed_columns(model)}
    assert page.locator("#try label").count() == len(row)
    fill_in(page, **row)
    [expected] = tr.predict(model, [row]).tolist()
    if model.classes:
        assert page.inner_text("#result .prediction") == expected
    else:
        assert amount(page, "prediction") == pytest.approx(expected)
    if model.points:
        assert amount(page, "points") == pytest.approx(tr.points(model, [row])[0])


def test_the_form_shows_a_derived_value_and_asks_for_an_offset(visit):
    page = visit(page_of(MODELS["derived tree"]))
    fill_in(page, loan=3, price=4)
    assert "ltv: 0.75" in page.inner_text("#result")
    assert_form_agrees(page, MODELS["derived tree"])
    page = visit(page_of(MODELS["offset last"]))
    fill_in(page, loan=3)
    assert page.inner_text("#result").startswith("Fill in start.")


def test_a_scorecard_marks_the_rules_that_hold(visit, loans):
    card = tr.fit(loans[:800], "status", tr.Scorecard(n_rules=4, label="bad"))
    page, rules = visit(page_of(card, loans[800:])), tr.rules(card)
    assert list(map(float, page.locator("#card .answer").all_inner_texts())) == [
        each.points for each in rules
    ]
    for row in loans.drop(columns="status")[:4].to_dict("records"):
        row = {each.name: row[each.name] for each in needed_columns(card)}
        fill_in(page, **row)
        holding = [
            rule.id for rule in rules if all(each.holds(row[each.feature]) for each in rule.conditions)
        ]
        assert list(map(int, page.locator("#card .lit th").all_inner_texts())) == holding
        assert amount(page, "total") == tr.points(card, [row])[0]
        assert page.inner_text("#result .prediction") == tr.predict(card, [row])[0]


def test_the_form_gives_the_rows_reasons(visit, tree, boosted):
    for model in (tree, boosted):
        page = visit(page_of(model))
        row = {"seniority": 0, "income": 50, "records": "yes"}
        fill_in(page, **{each.name: row[each.name] for each in needed_columns(model)})
        expected = [name for [name] in tr.reasons(model, [row], label="bad").values() if name]
        assert page.locator("#result .reason").all_inner_texts() == expected != []
        assert "What pushes most towards bad" in page.inner_text("#result")
