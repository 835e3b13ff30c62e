// Send commands one at a time. A command that cannot start in time is dropped, here or by the server.

import { ApiError, callApi } from "./api.js";
import { showError, showNotice } from "./notices.js";
import { describeProblem } from "./problems.js";
import { getChosenPlayer, refreshState, toServerTime } from "./state.js";

const COMMAND_LIFETIME_MS = 3000;
const WAITING_NOTICE_DELAY_MS = 1000;
const WAITING_NOTICE = "Waiting for the box to answer…";
const EXPIRED_NOTICE = "Not done, because the box did not answer in time";

let lastCommand = Promise.resolve();

async function runCommand(name, body, expiresAtMs) {
  const waitingTimer = setTimeout(() => showError(WAITING_NOTICE), WAITING_NOTICE_DELAY_MS);
  try {
    if (Date.now() > expiresAtMs) throw new ApiError("rejected", EXPIRED_NOTICE);
    showNotice((await callApi(name, { ...body, expires_at: toServerTime(expiresAtMs) })).notice);
  } catch (error) {
    showError(describeProblem(error).heading);
  } finally {
    clearTimeout(waitingTimer);
  }
}

// Resolves when the command has ended, and the refresh of the state has started.
export async function sendCommand(name, fields) {
  const body = { ...fields, player: getChosenPlayer() };
  const expiresAtMs = Date.now() + COMMAND_LIFETIME_MS;
  lastCommand = lastCommand.then(() => runCommand(name, body, expiresAtMs));
  await lastCommand;
  refreshState();
}
