// The model's query and the rules' predicates, in the dialect that the reader chose.

const LONGEST_SHOWN = 100_000; // characters: laying out megabytes would hold the page up
const chosenQuery = () => content.queries[find("#dialect")?.selectedIndex];

/** Fills a box that has a `pre`, a copy button and a status. `sqlOf` takes a query. */
function showSql(box, sqlOf) {
  const query = chosenQuery();
  const [shown, button, status] = ["pre", ".copy", "[role=status]"].map((part) => find(part, box));
  const sql = query.refusal ?? sqlOf(query);
  const isCut = sql.length > LONGEST_SHOWN;
  shown.textContent = isCut ? `${sql.slice(0, LONGEST_SHOWN)}\n… Copy takes the whole text.` : sql;
  status.textContent = "";
  button.hidden = Boolean(query.refusal);
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(sql);
      status.textContent = `Copied, for ${query.dialect}.`;
    } catch {
      shown.textContent = sql;
      getSelection().selectAllChildren(shown);
      status.textContent = "This browser keeps its clipboard closed. The text is selected for you to copy.";
    }
  };
}

const showSelect = () => showSql(find("#sql"), (query) => query.select);

if (chosenQuery()) {
  showSelect();
  find("#dialect").addEventListener("change", () => {
    showSelect();
    drawTree();
  });
}
