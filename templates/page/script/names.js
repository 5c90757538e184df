// Names for segments. They are notes for the reader, and change no answer.

const names = JSON.parse(find("#names").textContent);
let hasUnsavedNames = false;

function showName(root, rule) {
  for (const place of findAll(`.name[data-rule="${rule}"]`, root)) {
    place.textContent = names[rule];
  }
}

function rename(rule, name) {
  names[rule] = name;
  showName(document, rule);
  find("#save").hidden = false;
  hasUnsavedNames = true;
}

function saveCopy() {
  find("#names", untouched).textContent = JSON.stringify(names).replaceAll("<", "\\u003c");
  Object.keys(names).forEach((rule) => showName(untouched, rule));
  const copy = new Blob(["<!DOCTYPE html>\n", untouched.outerHTML], { type: "text/html" });
  const link = element("a", "");
  Object.assign(link, { href: URL.createObjectURL(copy), download: content.fileName }).click();
  hasUnsavedNames = false;
}

document.addEventListener("click", ({ target }) => target.matches(".save") && saveCopy());
addEventListener("beforeunload", (event) => hasUnsavedNames && event.preventDefault());
