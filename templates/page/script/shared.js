// The scripts share one module. All text enters the page as text nodes, never as markup.

const untouched = document.documentElement.cloneNode(true);
const find = (selector, root = document) => root.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const content = JSON.parse(find("#content").textContent);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A long name such as defaulted_within_12_months may break after each underscore. */
function breakable(text) {
  return text.split(/(?<=_)/).flatMap((part, at) => (at ? [element("wbr", ""), part] : [part]));
}

/** Rounded for reading, with every digit in its value and its tooltip. */
function datum(className, value, words) {
  return Object.assign(element("data", className, ...breakable(words)), { value, title: value });
}

function rounded(amount) {
  return amount.toLocaleString("en", Math.abs(amount) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
}

function fromTemplate(selector) {
  return find(selector).content.firstElementChild.cloneNode(true);
}

find("#exact").addEventListener("change", ({ target }) => document.body.classList.toggle("is-exact", target.checked));
