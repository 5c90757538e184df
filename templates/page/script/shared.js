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

function fromTemplate(selector) {
  return find(selector).content.firstElementChild.cloneNode(true);
}
