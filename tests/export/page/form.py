"""Reads a page's tree, and checks its form against the model."""

import pytest

import treerules as tr
from treerules.model.inputs import needed_columns
from treerules.model.tree import outline
from treerules.probes import boundary_rows
from treerules.words.numbers import show_text, show_value


def branches(page):
    return page.locator("#nodes .words").all_text_contents()


# Types each row into the labelled fields, as text, and reads what the page then shows.
TRY_ROWS = """rows => rows.map((row) => {
  for (const label of document.querySelectorAll("#try label")) {
    const [field, text] = [label.control, new Map(row).get(label.textContent)];
    const option = field.options && [...field.options].find((each) => each.textContent === text);
    field.value = text === null ? "" : field.options ? (option ?? field.lastElementChild).value : text;
  }
  document.querySelector("#try form").dispatchEvent(new Event("input"));
  const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
  const { value, textContent } = document.querySelector("#result .prediction");
  return {
    value,
    words: textContent,
    shares: all("#result .probability", (each) => [Number(each.className.split("-")[1]), Number(each.value)]),
    lit: all("#nodes .lit", (each) => Number(each.dataset.position)),
    leaf: Number(document.querySelector(".lit.is-leaf .note").textContent.split(" ")[1]),
  };
})"""


def assert_form_agrees(page, model, shown_tree=None, limit=60):
    """On the probes of `verify`. A category that the model does not know is "(any other value)"."""
    rows, columns = list(boundary_rows(model, limit=limit)), needed_columns(model)

    def typed(feature, value):
        if value is None or value != value:
            return None
        return show_value(value) if feature.has_levels else str(value)

    texts = [[(show_text(each.name), typed(each, row[each.name])) for each in columns] for row in rows]
    found = page.evaluate(TRY_ROWS, texts)
    data = {each.name: [row[each.name] for row in rows] for each in columns} or rows
    expected, tree = tr.predict(model, data).tolist(), shown_tree or model
    if model.classes:
        assert [each["words"] for each in found] == list(map(show_value, expected))
        for each, shares in zip(found, tr.predict_proba(model, data)):
            assert dict(each["shares"]) == pytest.approx(
                {at: shares[at] for at, _ in each["shares"]}, abs=1e-12
            )
    else:
        assert [float(each["value"]) for each in found] == expected
    assert [each["leaf"] for each in found] == tr.rule_id(tree, data).tolist()
    for each in found:
        assert [outline(tree).parents[position] for position in each["lit"]] == [-1, *each["lit"][:-1]]


def fill_in(page, **row):
    for name, text in row.items():
        field = page.locator("#try").get_by_label(name, exact=True)
        if field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(label=text)
        else:
            field.fill(str(text))
