// One tree at a time, as a flat list of its visible nodes.

const ROWS_AT_FIRST = 64;
const MOST_GUIDES = 24;
const { isEnsemble } = content;
const list = find("#nodes");
const pooledRules = new Set(findAll("#rules .pooled").map((mark) => Number(mark.closest("tr").cells[0].dataset.value)));
let tree; // the one on show
let tried = null; // the form's row, its unseen categories, and the number of its leaf in each tree

/** Nodes come in preorder, so a parent is ready before its children. */
function unpacked(number) {
  const view = content.trees[number];
  const nodes = [];
  const leaves = [];
  for (const packed of view.nodes) {
    const [up, plain, exact, feature, answer, colour, size, share, shareWords, level, levelWords] = packed;
    const parent = nodes[up];
    const node = { parent, plain, exact, feature, answer, colour, size, share, shareWords, level, levelWords };
    Object.assign(node, { position: nodes.length, depth: parent ? parent.depth + 1 : 0, children: [], leaves: 0 });
    parent?.children.push(node);
    nodes.push(node);
    if (answer !== null) {
      Object.assign(node, { rule: leaves.push(node), leaves: 1 });
    }
  }
  for (const node of nodes.slice(1).reverse()) {
    node.parent.leaves += node.leaves;
  }
  const levels = nodes.map((node) => node.level ?? 0);
  const scale = [Math.min, Math.max].map((extreme) => levels.reduce((a, b) => extreme(a, b), 0));
  return { ...view, number, nodes, leaves, scale, shareTitle: `Share of ${view.unit}` };
}

function pathTo(node) {
  const path = [];
  for (; node; node = node.parent) {
    path.push(node);
  }
  return path.reverse();
}

const litPath = () => pathTo(tree.leaves[tried?.leafNumbers[tree.number] - 1]);
const wordsOf = (node) => (find("#exact").checked && node.exact) || node.plain;

/** Opens whole levels for as long as they fit. */
function unfoldTop() {
  let level = [tree.nodes[0]];
  for (let rows = 1; level.length && (rows === 1 || rows <= ROWS_AT_FIRST); ) {
    const below = level.flatMap((node) => node.children);
    rows += below.length;
    for (const node of level) {
      node.isOpen = !node.rule && (rows <= ROWS_AT_FIRST || !node.parent);
    }
    level = below;
  }
}

function unfoldTo(leaf) {
  pathTo(leaf?.parent).forEach((node) => (node.isOpen = true));
}

function guide(kind, depth) {
  const line = element("span", `guide ${kind}`);
  line.style.setProperty("--at", depth);
  return line;
}

/** One element draws them all: one for each line makes a deep tree very slow to lay out. */
function passingLines(depths) {
  const lines = element("span", "passing");
  lines.style.backgroundImage = depths.map(() => "var(--stroke)").join();
  lines.style.backgroundPositionX = depths.map((depth) => `calc(${depth} * var(--step) + var(--knob))`).join();
  return lines;
}

function fillFigure(figure, title, words, value, [low, high]) {
  find(".unseen", figure).textContent = words && `${title} `;
  find("b", figure).textContent = words;
  find(".bar", figure).hidden = value === null;
  const percent = (length) => `${(100 * length) / (high - low || 1)}%`;
  const bar = find("i", figure);
  bar.classList.toggle("is-negative", value < 0);
  Object.assign(bar.style, { left: percent(Math.min(value, 0) - low), width: percent(Math.abs(value)) });
}

function noteOn(node) {
  if (node.rule) {
    return `${isEnsemble ? "leaf" : "rule"} ${node.rule}${pooledRules.has(node.rule) ? ", pooled" : ""}`;
  }
  return node.isOpen ? "" : `${node.leaves.toLocaleString("en")} ${isEnsemble ? "leaves" : "rules"} inside`;
}

/** Plain words may not name the value that took a branch, so the mark does. */
function markOn(node) {
  const feature = node.parent?.feature;
  const reason = tried.row[feature] === null ? "missing" : tried.unseen.has(feature) ? "other value" : "";
  return ["✓", node.rule ? "this row" : "", reason && `(${reason})`].filter(Boolean).join(" ");
}

function nodeRow(node, mark) {
  const item = fromTemplate("#node-template");
  const part = (selector) => find(selector, item);
  item.dataset.position = node.position;
  item.ariaLevel = node.depth + 1;
  item.style.setProperty("--depth", node.depth);
  item.classList.toggle("is-leaf", Boolean(node.rule));
  item.classList.toggle("lit", Boolean(mark));
  part(".node").ariaExpanded = Boolean(node.isOpen);
  part(".words").append(wordsOf(node));
  part(".outcome").hidden = !noteOn(node);
  part(".note").textContent = noteOn(node);
  part(".taken").textContent = mark;
  part(".answer").hidden = !node.rule || Boolean(tree.addsTo);
  if (node.rule) {
    part(".answer").append(...breakable(node.answer));
    part(".answer").style.background = node.colour;
    part(".name").dataset.rule = node.rule;
    part(".name").textContent = names[node.rule] ?? "";
  }
  part(".share small").textContent = node.size;
  fillFigure(part(".share"), tree.shareTitle, node.shareWords, node.share, [0, 1]);
  fillFigure(part(".level"), tree.levelTitle, node.levelWords, node.level, tree.scale);
  return item;
}

/** A line for each condition, as one may have an "or" in it. */
function statement(conditions, ...answer) {
  const premise = conditions.map((words, at) => [at ? "and " : "If ", element("b", "", words)]);
  return [...premise, [premise.length ? "then " : "Always ", ...answer]].map((line) => element("span", "", ...line));
}

/** A tree's rule is read from its row of the table. In an ensemble it is the path. */
function leafPanel(leaf) {
  const panel = fromTemplate("#leaf-template");
  const part = (selector) => find(selector, panel);
  const answer = element("b", "", leaf.answer);
  if (isEnsemble) {
    const outcome = tree.addsTo ? ["add ", answer, ` to ${tree.addsTo}`] : [answer];
    part(".statement").append(...statement(pathTo(leaf).slice(1).map(wordsOf), ...outcome));
    return panel;
  }
  const row = find(`#rule-${leaf.rule}`);
  const conditions = (kind) => (leaf.parent ? findAll(`.${kind} li`, row).map((item) => item.textContent) : []);
  part(".statement").append(...statement(conditions(find("#exact").checked ? "exact" : "plain"), answer));
  part(".remark").textContent = row.dataset.remark;
  part(".exactly").append(conditions("exact").map((words) => `(${words})`).join(" and ") || "always");
  for (const cell of findAll("td.number", row)) {
    const figure = element("dd", "", ...cell.cloneNode(true).childNodes);
    part(".figures").append(element("div", "", element("dt", "", cell.dataset.title), figure));
  }
  part(".naming").value = names[leaf.rule] ?? "";
  part(".naming").addEventListener("input", ({ target }) => rename(leaf.rule, target.value));
  part(".predicate").hidden = !chosenQuery;
  if (chosenQuery) {
    part(".copy").textContent = `Copy for ${chosenQuery.dialect}`;
    showSql(part(".predicate"), (query) => `WHERE ${query.predicates[leaf.rule - 1]}`);
  }
  return panel;
}

/** The node's list item, made anew only if it would look different. `passing` are the depths of passing lines. */
function itemOf(node, passing, mark, settings) {
  const look = [node.isOpen, mark, settings].join();
  if (node.look !== look) {
    const item = nodeRow(node, mark);
    item.append(passingLines(passing), node.parent ? guide("elbow", node.depth - 1) : "");
    if (node.isOpen) {
      item.append(node.rule ? leafPanel(node) : guide("stem", node.depth));
    }
    Object.assign(node, { look, item });
  }
  return node.item;
}

/** Items that stay are left in place, so a click is quick even with thousands unfolded. */
function showItems(items) {
  const wanted = new Set(items);
  [...list.children].filter((item) => !wanted.has(item)).forEach((item) => item.remove());
  items.reduceRight((next, item) => (item.isConnected ? item : list.insertBefore(item, next)), null);
  list.classList.toggle("long", items.length > 4 * ROWS_AT_FIRST);
}

function drawTree() {
  const lit = new Set(litPath());
  const settings = [find("#exact").checked, chosenQuery?.dialect];
  const items = [];
  const waiting = [[tree.nodes[0], []]];
  let deepest = 1;
  while (waiting.length) {
    const [node, passing] = waiting.pop();
    items.push(itemOf(node, passing, lit.has(node) ? markOn(node) : "", settings));
    deepest = Math.max(deepest, node.depth);
    if (node.isOpen) {
      const longer = [...passing, node.depth].slice(-MOST_GUIDES);
      [...node.children].reverse().forEach((child, at) => waiting.push([child, at ? longer : passing]));
    }
  }
  list.style.setProperty("--deepest", deepest);
  showItems(items);
}

const buttonOf = (node) => find(".node", node.item);
const nodeOf = (button) => tree.nodes[button.parentElement.dataset.position];

function setOpen(node, isOpen) {
  node.isOpen = isOpen;
  drawTree();
  buttonOf(node).focus({ preventScroll: true });
}

function goTo(leaf) {
  unfoldTo(leaf);
  setOpen(leaf, true);
  buttonOf(leaf).scrollIntoView({ block: "center" });
}

function showTree(number) {
  tree = unpacked(number);
  const effect = tree.addsTo ? `adds to ${tree.addsTo}` : "is combined with the others";
  find("#tree-caption").textContent = isEnsemble ? `Tree ${number + 1} ${effect}. ${tree.startNote}`.trim() : "";
  find("#share-title").textContent = tree.shareTitle;
  find("#level-title").replaceChildren(...breakable(tree.levelTitle));
  find("#tree-notes").replaceChildren(...tree.notes.map((note) => element("p", "", note)));
  unfoldTop();
  unfoldTo(litPath().at(-1));
  drawTree();
}

/** Marks the tried row, or none, and gives the lines that the form says about it. */
function markRow(found) {
  tried = found;
  const leaf = litPath().at(-1);
  unfoldTo(leaf);
  drawTree();
  find("#rules .lit")?.classList.remove("lit");
  const row = find(`#rule-${leaf?.rule}`);
  if (!row) {
    return [];
  }
  row.classList.add("lit");
  const name = element("bdi", "name", names[leaf.rule] ?? "");
  name.dataset.rule = leaf.rule;
  return [["By ", datum("rule", leaf.rule, `rule ${leaf.rule}`), ". ", name], [row.dataset.remark]];
}

function unfoldAll(isOpen) {
  tree.nodes.forEach((node) => (node.isOpen = !node.rule && (isOpen || !node.parent)));
  drawTree();
}

const KEYS = {
  ArrowDown: (node, item) => item.nextElementSibling?.firstElementChild.focus(),
  ArrowUp: (node, item) => item.previousElementSibling?.firstElementChild.focus(),
  ArrowRight: (node) => setOpen(node, true),
  ArrowLeft: (node) => (node.isOpen ? setOpen(node, false) : buttonOf(node.parent ?? node).focus()),
  Home: () => list.firstElementChild.firstElementChild.focus(),
  End: () => list.lastElementChild.firstElementChild.focus(),
};

list.addEventListener("keydown", (event) => {
  if (event.target.matches(".node") && event.key in KEYS && !event.altKey && !event.metaKey) {
    event.preventDefault();
    KEYS[event.key](nodeOf(event.target), event.target.parentElement);
  }
});
list.addEventListener("click", ({ target }) => {
  const button = target.closest(".node");
  if (button) {
    setOpen(nodeOf(button), !nodeOf(button).isOpen);
  }
});
find("#unfold").addEventListener("click", () => unfoldAll(true));
find("#fold").addEventListener("click", () => unfoldAll(false));
find("#exact").addEventListener("change", drawTree);
document.addEventListener("dialect", drawTree);

if (isEnsemble) {
  const field = find("#tree-number");
  const stepTo = (number) => {
    showTree(Math.min(Math.max(Math.round(number) || 1, 1), content.trees.length) - 1);
    field.value = tree.number + 1;
  };
  field.addEventListener("change", () => stepTo(field.valueAsNumber));
  for (const button of findAll("#stepper button")) {
    button.addEventListener("click", () => stepTo(tree.number + 1 + Number(button.dataset.step)));
  }
}
showTree(0);
