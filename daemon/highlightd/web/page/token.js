// Take a token from the link or the form. It replaces the stored one only after the server has accepted it.

import { callApi } from "./api.js";
import { getElement } from "./dom.js";
import { showError, withdrawError } from "./notices.js";

const WRONG_TOKEN_NOTICE = "That link or token is incomplete or out of date";

let candidateToken = null;

export function takeTokenFromUrl() {
  if (!location.hash) return;
  candidateToken = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}

export function takeTokenFromForm() {
  candidateToken = getElement("token").value.trim().split("#").at(-1);
}

// If the server cannot be reached, the candidate is retained for the next call.
export async function verifyCandidateToken() {
  const token = candidateToken;
  if (token === null) return;
  try {
    await callApi("recordings", { limit: 1 }, encodeURIComponent(token));
    localStorage.setItem("token", encodeURIComponent(token));
    withdrawError(WRONG_TOKEN_NOTICE);
  } catch (error) {
    if (error.code !== "unauthorized") return;
    showError(WRONG_TOKEN_NOTICE);
  }
  if (candidateToken === token) candidateToken = null;
}
