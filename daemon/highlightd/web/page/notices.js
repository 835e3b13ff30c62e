// The toast at the bottom of the screen. An error remains until it is dismissed or replaced.

import { getElement, setText } from "./dom.js";

const NOTICE_DURATION_MS = 5000;

let hideTimer;

function renderToast(text, isError) {
  clearTimeout(hideTimer);
  setText("notice", text);
  getElement("toast").classList.toggle("visible", Boolean(text));
  getElement("toast").classList.toggle("error", isError);
  getElement("dismiss").hidden = !isError;
}

export function showNotice(text) {
  renderToast(text, false);
  hideTimer = setTimeout(() => renderToast("", false), NOTICE_DURATION_MS);
}

export function showError(text) {
  renderToast(text, true);
}

export function withdrawError(text) {
  if (getElement("notice").textContent === text) showNotice("");
}

getElement("dismiss").onclick = () => showNotice("");
