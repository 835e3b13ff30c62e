// The buttons for skipping, pausing, the digest and corrections.

import { sendCommand } from "./commands.js";
import { getElement, setText } from "./dom.js";
import { showNotice } from "./notices.js";
import { getPlayerState } from "./players.js";

const MAX_DIGEST_END_AGE_S = 10;

const actionButtons = document.querySelectorAll("[data-action]");
let isPaused = false;
let reportedDigestEndTime = null;

function reportDigestEnd({ digest_end: end, digest_active: isActive, time }) {
  if (!end || isActive || end.time === reportedDigestEndTime) return;
  reportedDigestEndTime = end.time;
  if (time - end.time < MAX_DIGEST_END_AGE_S) showNotice(end.notice);
}

export function renderKeys(state) {
  for (const button of actionButtons) button.disabled = !state.playing;
  getElement("digest").setAttribute("aria-pressed", Boolean(state.digest_active));
  isPaused = getPlayerState(state) === "paused";
  getElement("pause").disabled = !getPlayerState(state);
  getElement("pause").classList.toggle("paused", isPaused);
  setText("pause-label", isPaused ? "Resume" : "Pause");
  reportDigestEnd(state);
}

for (const button of actionButtons) {
  button.onclick = () => sendCommand("press", { action: button.dataset.action });
}
getElement("pause").onclick = () => sendCommand("pause", { paused: !isPaused });
