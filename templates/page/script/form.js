// Trying a row. `model` is the JavaScript export, so nothing here decides a branch.

const NUMBER = /^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$/i;
const MOST_CLASSES = 5;
const form = find("#try form");
const result = find("#result");
const invitation = result.textContent;
const inputs = findAll("input, select", form);

/** The field's value, or null if it is empty. */
function valueOf(field, input) {
  const text = input.value.trim();
  if (input.validity.badInput) {
    throw new TypeError(`${field.words} is not a whole date yet.`);
  }
  if (text === "") {
    return null;
  }
  if (field.type === "choice") {
    return field.choices[text][0];
  }
  if (field.type !== "number") {
    return text;
  }
  if (!NUMBER.test(text)) {
    throw new TypeError(`${field.words} needs a number such as 1250.5, with no comma or unit.`);
  }
  return Number(text.replace(/inf.*/i, "Infinity"));
}

function readForm() {
  const row = Object.create(null); // a column may be called "__proto__"
  const unseen = new Set();
  inputs.forEach((input) => input.removeAttribute("aria-invalid"));
  content.fields.forEach((field, at) => {
    inputs[at].ariaInvalid = true;
    const value = (row[field.name] = valueOf(field, inputs[at]));
    inputs[at].ariaInvalid = null;
    if (typeof value !== "boolean" && value === field.choices.at(-1)?.[0]) {
      unseen.add(field.name);
    }
  });
  return { row, unseen };
}

/** Rounded for reading, with every digit in its value and its tooltip. */
function datum(className, value, words) {
  return Object.assign(element("data", className, words), { value, title: value });
}

function rounded(amount) {
  return amount.toLocaleString("en", Math.abs(amount) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
}

function percent(share) {
  const digits = share < 0.001 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 1 };
  return share > 0.999 && share < 1 ? "over 99.9%" : share.toLocaleString("en", { style: "percent", ...digits });
}

function probabilityLine(row) {
  const likeliest = [...model.predictProba(row).entries()].sort(([, a], [, b]) => b - a).slice(0, MOST_CLASSES);
  return likeliest.flatMap(([position, share], at) => [
    at ? ", " : "Probability: ",
    datum(`probability class-${position}`, share, `${content.classes[position]} ${percent(share)}`),
  ]);
}

function reasonLine(row) {
  if (isEnsemble) {
    const score = model.rawScore(row);
    return Array.isArray(score) ? [] : [model.CLASSES ? `Raw score of ${content.classes[1]}: ` : "Raw score: ", datum("raw-score", score, rounded(score))];
  }
  const rule = model.ruleId(row);
  const name = element("bdi", "name", names[rule] ?? "");
  name.dataset.rule = rule;
  return ["By ", datum("rule", rule, `rule ${rule}`), " ", name];
}

function answerLines(row) {
  const answer = model.predict(row);
  const empty = Object.values(row).filter((value) => value === null).length;
  return [
    [datum("prediction", answer, model.CLASSES ? content.classes[model.CLASSES.indexOf(answer)] : rounded(answer))],
    model.CLASSES ? probabilityLine(row) : [],
    reasonLine(row),
    empty ? [`${empty} empty ${empty === 1 ? "field counts" : "fields count"} as missing.`] : [],
  ];
}

function markPath(found) {
  tried = found;
  const leaf = tried?.leafIn(tree);
  unfoldTo(leaf);
  drawTree();
  find("#rules .lit")?.classList.remove("lit");
  find(`#rule-${leaf?.rule}`)?.classList.add("lit");
}

function tryRow() {
  try {
    const { row, unseen } = readForm();
    result.replaceChildren(...answerLines(row).map((line) => element("p", "", ...line)));
    const leafIn = ({ leaves, number }) => leaves[(isEnsemble ? model.ruleIds(row)[number] : model.ruleId(row)) - 1];
    markPath({ row, unseen, leafIn });
  } catch (problem) {
    if (!(problem instanceof TypeError)) {
      throw problem;
    }
    result.replaceChildren(element("p", "problem", problem.message));
    markPath(null);
  }
}

form.addEventListener("input", tryRow);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  tryRow();
  find(".lit.is-leaf")?.scrollIntoView({ block: "nearest" });
});
form.addEventListener("reset", () => {
  inputs.forEach((input) => input.removeAttribute("aria-invalid"));
  result.textContent = invitation;
  markPath(null);
});
