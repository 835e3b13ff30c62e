// DOM helpers. Titles are untrusted broadcast data, so all modules insert text only through textContent.

const renderedJsonById = new Map();

export const getElement = (id) => document.getElementById(id);

// Unchanged text is not assigned, because a screen reader would announce it again.
export function setText(id, text) {
  if (getElement(id).textContent !== text) getElement(id).textContent = text;
}

// An unchanged list is not rebuilt, because that would cancel a tap in progress.
export function renderList(id, items, createElement) {
  const json = JSON.stringify(items);
  if (renderedJsonById.get(id) === json) return;
  renderedJsonById.set(id, json);
  getElement(id).replaceChildren(...items.map(createElement));
}
