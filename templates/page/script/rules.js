// Sorting the rule table, and finding its rules in the tree.

/** Figures start with the largest. Unknown ones come last either way, and ties keep the rules' order. */
function sortBy(heading) {
  const wasDescending = heading.ariaSort ? heading.ariaSort === "descending" : heading.matches(":not(.number)");
  const sign = wasDescending ? 1 : -1;
  findAll("#rules thead th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.ariaSort = wasDescending ? "ascending" : "descending";
  const valueIn = (row, column) => parseFloat(row.cells[column].dataset.value);
  const keyed = findAll("#rules tbody tr").map((row) => [valueIn(row, heading.cellIndex), valueIn(row, 0), row]);
  keyed.sort(([a, first], [b, second]) => isNaN(a) - isNaN(b) || sign * (a - b) || first - second);
  const body = find("#rules tbody");
  body.replaceChildren();
  keyed.forEach(([, , row]) => body.append(row));
}

find("#rules table")?.addEventListener("click", ({ target }) => {
  const heading = target.closest("th");
  if (heading?.scope === "col") {
    sortBy(heading);
  } else if (heading && target.matches("button")) {
    goTo(tree.leaves[heading.dataset.value - 1]);
  }
});

// A browser counts a row as in view even where the sticky headings cover it.
find("#rules tbody")?.addEventListener("focusin", ({ target }) => {
  requestAnimationFrame(() => {
    const covered = find("#rules thead th").getBoundingClientRect().bottom - target.closest("tr").getBoundingClientRect().top;
    if (covered > 1 && document.activeElement === target) {
      scrollBy(0, -covered);
    }
  });
});

find("#all-rules")?.addEventListener("click", ({ target }) => {
  const isShort = find("#rules table").classList.toggle("short");
  target.textContent = isShort ? "Show all rules" : "Show fewer rules";
});
