// Building elements. Text only ever becomes a text node, never markup.

// Control characters, bidirectional overrides, and bytes that were not UTF-8.
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]/gu;

export const printable = (text) =>
  String(text).replace(/\r(?=\n)/g, "").replace(UNSAFE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const byId = (id) => document.getElementById(id);

/** Children may be nested in arrays. Those that are null, false or empty are left out. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) fragment.append(child instanceof Node ? child : printable(child));
  }
  element.replaceChildren(fragment);
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

const classed = (attributes) => (attributes instanceof Object ? attributes : { class: attributes || null });

/** `attributes` is an object, or just the class. */
export const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), classed(attributes), children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), classed(attributes), children);

const drawn = new WeakMap();

/** Redraws only when `data` differs from last time, so focus and selected text survive a poll. */
export function update(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, draw());
  if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}
