// The choice of player, which is shown only if there is more than one.

import { getElement, renderList } from "./dom.js";
import { choosePlayer, getChosenPlayer } from "./state.js";

const STATE_LABELS = { playing: "playing", paused: "paused", idle: "nothing playing", unreachable: "off" };

// Returns "playing" or "paused" if the controlled player has a video open, with or without highlights.
export function getPlayerState({ playing, paused, problem, players }) {
  if (playing) return paused ? "paused" : "playing";
  if (problem.code !== "unknown_recording") return undefined;
  const candidates = players.filter(({ name }) => [null, name].includes(getChosenPlayer()));
  return ["playing", "paused"].find((state) => candidates.some((candidate) => candidate.state === state));
}

export function renderPlayers({ players, player }) {
  const chosen = getChosenPlayer();
  const isChosenMissing = chosen && !players.some(({ name }) => name === chosen);
  const choices = isChosenMissing ? [...players, { name: chosen, state: "unreachable" }] : players;
  const options = [
    [player && !chosen ? `Automatic: ${player}` : "Automatic", ""],
    ...choices.map(({ name, state }) => [`${name}: ${STATE_LABELS[state]}`, name]),
  ];
  renderList("player", options, ([label, value]) => new Option(label, value));
  getElement("player").value = chosen ?? "";
  getElement("player-choice").hidden = choices.length < 2 && !isChosenMissing;
}

getElement("player").onchange = (event) => choosePlayer(event.target.value);
