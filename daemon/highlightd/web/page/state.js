// The players, the chosen one, and its state as last fetched. Views subscribe with `addStateListener`.

import { callApi } from "./api.js";
import { verifyCandidateToken } from "./token.js";

const listeners = [];
let chosenPlayer = localStorage.getItem("player") || null;
let serverClockOffsetMs = null;
let latestRequestId = 0;
let state = null;
let players = [];
let isFetchingPlayers = false;

export const addStateListener = (listener) => listeners.push(listener);

// Returns null if the page follows whichever player is playing.
export const getChosenPlayer = () => chosenPlayer;

export function choosePlayer(name) {
  chosenPlayer = name || null;
  localStorage.setItem("player", name);
  refreshState();
}

// Converts a time of this device, in milliseconds, to the server's Unix time; null before the first reply.
export function toServerTime(timeMs) {
  return serverClockOffsetMs === null ? null : (timeMs + serverClockOffsetMs) / 1000;
}

function notifyListeners() {
  for (const listener of listeners) listener({ ...state, players });
}

// This is a separate request, because it waits for every player that is switched off.
async function refreshPlayers() {
  if (isFetchingPlayers) return;
  isFetchingPlayers = true;
  const fetched = await callApi("players", {}).catch(() => players);
  isFetchingPlayers = false;
  if (JSON.stringify(fetched) === JSON.stringify(players)) return;
  players = fetched;
  if (state) notifyListeners();
}

// A failed request produces a state that has only `problem`.
export async function refreshState() {
  const requestId = ++latestRequestId;
  await verifyCandidateToken();
  refreshPlayers();
  const fetched = await callApi("state", { player: chosenPlayer }).catch((problem) => ({ problem }));
  if (requestId !== latestRequestId) return;
  state = fetched;
  if (state.time) serverClockOffsetMs = state.time * 1000 - Date.now();
  notifyListeners();
}
