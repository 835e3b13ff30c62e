// The list of recordings: search, order, pages, and the ratings, which are fetched only on request.

import { callApi } from "./api.js";
import { sendCommand } from "./commands.js";
import { getElement, renderList, setText } from "./dom.js";
import { formatRecordingDetail, joinDetails } from "./format.js";

const PAGE_SIZE = 20;
const MAX_RATING = 5;
const SEARCH_DELAY_MS = 120;
const REFRESH_INTERVAL_MS = 10000;

let pageIndex = 0;
let showsRatings = false;
let page = null;
let playingId = null;
let latestRequestId = 0;
let refreshedAtMs = 0;
let searchTimer;

function createRow(recording) {
  const row = getElement("recording").content.firstElementChild.cloneNode(true);
  const { title, rating, playable, path_suffix: pathSuffix } = recording;
  const detail = joinDetails(formatRecordingDetail(recording), !playable && "Sound only, not saved");
  row.setAttribute("aria-current", recording.isPlaying);
  row.querySelector("strong").textContent = title;
  row.querySelector(".detail").textContent = detail;
  row.querySelector(".detail").classList.toggle("live", recording.live);
  row.querySelector(".path bdi").textContent = pathSuffix;
  const stars = row.querySelector(".rating");
  if (rating) {
    stars.textContent = "★".repeat(rating).padEnd(MAX_RATING, "☆");
    stars.setAttribute("aria-label", `Rated ${rating} out of ${MAX_RATING}`);
  } else stars.remove();
  const button = row.querySelector("button");
  const verb = recording.isPlaying ? "Restart" : "Play";
  button.textContent = verb;
  button.setAttribute("aria-label", `${verb} ${joinDetails(title, detail, pathSuffix)}`);
  button.onclick = () => sendCommand("open", { recording_id: recording.id });
  button.hidden = !playable;
  return row;
}

function drawRows() {
  const rows = page?.recordings.map((recording) => ({ ...recording, isPlaying: recording.id === playingId }));
  renderList("recordings", rows ?? [], createRow);
}

function formatListStatus(query) {
  if (!page) return "The recordings cannot be listed at the moment.";
  if (page.recordings.length) return "";
  return query ? "No sport recording matches that search." : "No sport has been recorded yet.";
}

async function refreshRecordings() {
  const requestId = ++latestRequestId;
  refreshedAtMs = Date.now();
  const query = getElement("search").value.trim();
  const fetched = await callApi("recordings", {
    query,
    sort: getElement("sort").value,
    offset: pageIndex * PAGE_SIZE,
    limit: PAGE_SIZE,
    include_rating: showsRatings,
  }).catch(() => null);
  if (requestId !== latestRequestId) return;
  if (fetched?.recordings.length === 0 && pageIndex > 0) return showPage(pageIndex - 1);
  page = fetched;
  drawRows();
  setText("list-status", formatListStatus(query));
  setText("page-number", `Page ${pageIndex + 1}`);
  getElement("pages").hidden = !page || !(pageIndex > 0 || page.has_more);
  getElement("previous-page").disabled = pageIndex === 0;
  getElement("next-page").disabled = !page?.has_more;
}

function showPage(index) {
  pageIndex = Math.max(0, index);
  return refreshRecordings();
}

async function turnPage(step) {
  await showPage(pageIndex + step);
  getElement("library").scrollIntoView();
}

function setRatingsVisible(isVisible) {
  showsRatings = isVisible;
  setText("ratings", isVisible ? "Hide ratings" : "Show ratings");
}

export function renderRecordings({ playing }) {
  playingId = playing?.id ?? null;
  drawRows();
  if (!page || Date.now() - refreshedAtMs > REFRESH_INTERVAL_MS) refreshRecordings();
}

getElement("search").oninput = () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => showPage(0), SEARCH_DELAY_MS);
};
getElement("sort").onchange = (event) => {
  if (event.target.value === "rating") setRatingsVisible(true);
  showPage(0);
};
getElement("ratings").onclick = () => {
  setRatingsVisible(!showsRatings);
  const isSortedByRating = getElement("sort").value === "rating";
  getElement("sort").value = "newest"; // The order alone would reveal the ratings.
  showPage(isSortedByRating ? 0 : pageIndex);
};
getElement("previous-page").onclick = () => turnPage(-1);
getElement("next-page").onclick = () => turnPage(1);
