// The excitement graph and its markers, which are fetched only while the viewer has revealed them.

import { callApi } from "./api.js";
import { sendCommand } from "./commands.js";
import { getElement, renderList, setText } from "./dom.js";
import { formatPosition } from "./format.js";
import { getChosenPlayer } from "./state.js";

// In the units of the graph's viewBox.
const WIDTH = 360;
const TOP = 14;
const BOTTOM = 99;
const MAX_TAP_DISTANCE = 24;

let playingId = null;
let revealedId = null;
let graph = null;
let isFetching = false;

const getX = (seconds) => WIDTH * Math.min(1, seconds / (graph.duration || 1));

function jumpToMarker(marker) {
  sendCommand("go-to", { recording_id: graph.recording_id, marker_id: marker.id });
}

function createMarkerButton(marker) {
  const button = document.createElement("button");
  button.className = "quiet";
  button.textContent = formatPosition(marker.start);
  button.setAttribute("aria-label", `Go to the highlight at ${button.textContent}`);
  button.onclick = () => jumpToMarker(marker);
  return button;
}

function createPin(x) {
  const circle = document.createElementNS("http://www.w3.org/2000/svg", "circle");
  for (const [name, value] of Object.entries({ cx: x, cy: 5, r: 4 })) circle.setAttribute(name, value);
  return circle;
}

function formatSummary() {
  if (!graph) return revealedId === null ? "Hidden, to avoid spoilers" : "Waiting for the highlights…";
  if (!graph.markers.length) return "No highlights at this sensitivity";
  return graph.digest_s ? `The digest lasts ${formatPosition(graph.digest_s)}` : "No highlights ahead";
}

function drawGraph() {
  getElement("spoilers").hidden = !graph;
  getElement("reveal").disabled = playingId === null;
  getElement("reveal").setAttribute("aria-expanded", revealedId !== null);
  setText("reveal", revealedId === null ? "Show highlights" : "Hide highlights");
  setText("summary", formatSummary());
  renderList("markers", graph?.markers ?? [], createMarkerButton);
  renderList("pins", graph?.markers.map((marker) => getX(marker.peak)) ?? [], createPin);
  const points = (graph?.curve ?? []).map(
    (value, index, curve) => `L${((index + 0.5) * WIDTH) / curve.length} ${BOTTOM - value * (BOTTOM - TOP)}`,
  );
  getElement("curve").setAttribute("d", `M0 ${BOTTOM}${points.join("")}L${WIDTH} ${BOTTOM}`);
  getElement("playhead").setAttribute("d", graph ? `M${getX(graph.position)} ${TOP}V${BOTTOM}` : "");
}

async function refreshGraph() {
  if (revealedId === null) graph = null;
  drawGraph();
  if (revealedId === null || isFetching) return;
  isFetching = true;
  const fetched = await callApi("graph", { player: getChosenPlayer() }).catch(() => null);
  isFetching = false;
  graph = fetched?.recording_id === revealedId ? fetched : null;
  drawGraph();
}

export function renderGraph({ playing }) {
  playingId = playing?.id ?? null;
  if (playingId !== revealedId) revealedId = null; // Revealing applies to one recording.
  refreshGraph();
}

getElement("reveal").onclick = () => {
  revealedId = revealedId === null ? playingId : null;
  refreshGraph();
};
getElement("graph").onclick = (event) => {
  const bounds = getElement("graph").getBoundingClientRect();
  const tapX = (WIDTH * (event.clientX - bounds.left)) / bounds.width;
  const getDistance = (marker) => Math.abs(getX(marker.peak) - tapX);
  const [nearest] = [...graph.markers].sort((a, b) => getDistance(a) - getDistance(b));
  if (nearest && getDistance(nearest) < MAX_TAP_DISTANCE) jumpToMarker(nearest);
};
