// Connect the views to the state, and poll it while the page is visible.

import { getElement } from "./dom.js";
import { renderGraph } from "./graph.js";
import { renderHeader } from "./header.js";
import { renderKeys } from "./keys.js";
import { renderPlayers } from "./players.js";
import { renderRecordings } from "./recordings.js";
import { renderSettings } from "./settings.js";
import { addStateListener, refreshState } from "./state.js";
import { takeTokenFromForm, takeTokenFromUrl } from "./token.js";

const POLL_INTERVAL_MS = 1500;

async function pollState() {
  try {
    if (!document.hidden) await refreshState();
  } finally {
    setTimeout(pollState, POLL_INTERVAL_MS);
  }
}

[renderHeader, renderPlayers, renderKeys, renderSettings, renderGraph, renderRecordings].forEach(addStateListener);
document.onvisibilitychange = () => document.hidden || refreshState();
getElement("token-form").onsubmit = (event) => {
  event.preventDefault();
  takeTokenFromForm();
  refreshState();
};
addEventListener("hashchange", () => {
  takeTokenFromUrl();
  refreshState();
});

takeTokenFromUrl();
pollState();
