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
  if (text === "" && field.isRequired) {
    throw new TypeError(`Fill in ${field.words}. The model cannot give a score without it.`);
  }
  if (text === "") {
    return null;
  }
  if (field.type === "choice") {
    return field.choices[text][0];
  }
  if (field.type !== "number") {
    return checkedTime(field, text);
  }
  if (!NUMBER.test(text)) {
    throw new TypeError(`${field.words} needs a number such as ${field.example}, with no comma or unit.`);
  }
  return Number(text.replace(/inf.*/i, "Infinity"));
}

/** The model itself decides what is a date, on a row that holds little else. */
function checkedTime(field, text) {
  const rest = content.fields.map(({ name, isRequired }) => [name, isRequired ? 1 : null]);
  try {
    model.predict(Object.fromEntries([...rest, [field.name, text]]));
    return text;
  } catch {
    const kind = field.type === "date" ? "a date" : "a date and a time in UTC,";
    throw new TypeError(`${field.words} needs ${kind} such as ${field.example}.`);
  }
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

function percent(share) {
  const digits = share < 0.001 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 1 };
  return share > 0.999 && share < 1 ? "over 99.9%" : share.toLocaleString("en", { style: "percent", ...digits });
}

function answerLine(row) {
  const answer = model.predict(row);
  const words = model.CLASSES ? content.classes[model.CLASSES.indexOf(answer)] : rounded(answer);
  const quantity = element("span", "quantity", `${content.quantity ?? "Answer"}:`);
  return [quantity, " ", datum("prediction", answer, words)];
}

function probabilityLines(row) {
  const likeliest = [...model.predictProba(row).entries()].sort(([, a], [, b]) => b - a).slice(0, MOST_CLASSES);
  return likeliest.map(([position, share]) => [
    `Probability of ${content.classNames[position]}: `,
    datum(`probability class-${position}`, share, percent(share)),
  ]);
}

/** A scorecard's total takes the place of its raw score. */
function amountLines(row) {
  const line = (title, className, amount) => [`${title}: `, datum(className, amount, Number.isNaN(amount) ? "missing" : rounded(amount))];
  const score = find("#card") ? undefined : model.rawScore?.(row);
  return [
    typeof score === "number" ? line("Score", "raw-score", score) : [],
    content.hasPoints ? line("Points", "points", model.points(row)) : [],
    ...model.derived(row).map(([name, amount]) => line(name, "derived", amount)),
  ];
}

function reasonLine(row) {
  const reasons = model.reasons(row).flatMap((name, at) => [at ? ", " : "", datum("reason", name, name)]);
  return reasons.length ? [`What pushes most towards ${content.towards}: `, ...reasons, "."] : [`Nothing pushes towards ${content.towards}.`];
}

function resultLines(row, unseen) {
  const leafNumbers = content.isEnsemble ? model.ruleIds(row) : [model.ruleId(row)];
  const empty = Object.values(row).filter((value) => value === null).length;
  return [
    answerLine(row),
    ...(model.CLASSES ? probabilityLines(row) : []),
    [content.cutoffNote],
    ...amountLines(row),
    ...markRow({ row, unseen, leafNumbers }),
    model.reasons ? reasonLine(row) : [],
    empty ? [`${empty} empty ${empty === 1 ? "field counts" : "fields count"} as missing.`] : [],
  ];
}

/** The form is not printed, so a printout says here which row it marks. */
function describeOnPaper() {
  const typed = (input) => (input.selectedOptions?.[0].text ?? input.value.trim()) || "(missing)";
  const values = content.fields.map((field, at) => element("div", "", element("dt", "", field.words), element("dd", "", typed(inputs[at]))));
  const lines = findAll("p", result).map((line) => element("p", "", line.textContent));
  find("#tried").replaceChildren(element("h2", "", "The row that was tried"), element("dl", "figures", ...values), element("div", "outcomes", ...lines));
  find("#tried").hidden = false;
}

function forgetRow(...message) {
  result.replaceChildren(...message);
  find("#tried").hidden = true;
  markRow(null);
}

function tryRow() {
  try {
    const { row, unseen } = readForm();
    const lines = resultLines(row, unseen).filter((line) => line.some(Boolean));
    result.replaceChildren(...lines.map((line) => element("p", "", ...line)));
    describeOnPaper();
  } catch (problem) {
    if (!(problem instanceof TypeError)) {
      throw problem;
    }
    forgetRow(element("p", "problem", problem.message));
  }
}

form.addEventListener("input", tryRow);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  tryRow();
  find(".lit.is-leaf, #card .lit")?.scrollIntoView({ block: "nearest" });
});
form.addEventListener("reset", () => {
  inputs.forEach((input) => input.removeAttribute("aria-invalid"));
  forgetRow(invitation);
});
