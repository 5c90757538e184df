// The model's query and the rules' predicates, in the dialect that the reader chose.

const LONGEST_SHOWN = 100_000; // characters: laying out megabytes would hold the page up
let chosenQuery = content.queries[0];

/** Fills a box that has a `pre`, a copy button and a status. `sqlOf` takes a query. */
function showSql(box, sqlOf) {
  const query = chosenQuery;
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

/** A long query comes as compressed JSON, in base64. */
async function unpack(query) {
  const bytes = Uint8Array.from(atob(query.packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  Object.assign(query, await new Response(stream).json(), { packed: null });
}

async function chooseDialect() {
  const asked = () => content.queries[find("#dialect").selectedIndex];
  while (asked().packed) {
    await unpack(asked());
  }
  chosenQuery = asked();
  showSql(find("#sql"), (query) => query.select);
  Object.assign(find("#sql .caution"), { hidden: !chosenQuery.caution, textContent: chosenQuery.caution });
  find("#key-hint").hidden = !chosenQuery.select?.includes("your_key");
  document.dispatchEvent(new Event("dialect"));
}

if (chosenQuery) {
  chooseDialect();
  find("#dialect").addEventListener("change", chooseDialect);
}
