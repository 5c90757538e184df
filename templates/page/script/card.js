// A scorecard. Each rule is a tree, and holds where the row reaches its leaf with points.

/** Marks the rules that hold for the tried row, or none, and gives the lines that the form says about it. */
function markRow(tried) {
  const holding = [];
  for (const row of findAll("#card tbody tr")) {
    const holds = tried?.leafNumbers[row.dataset.rule - 1] === Number(row.dataset.leaf);
    row.classList.toggle("lit", holds);
    find(".taken", row).textContent = holds ? "✓ holds" : "";
    if (holds) {
      holding.push(row.dataset);
    }
  }
  const total = holding.reduce((sum, { points }) => sum + Number(points), 0);
  const numbers = holding.map(({ rule }) => rule).join(", ");
  const source = holding.length ? `from rule${holding.length > 1 ? "s" : ""} ${numbers}` : "as no rule holds";
  return [["Total: ", datum("total", total, `${rounded(total)} points`), `, ${source}.`]];
}
