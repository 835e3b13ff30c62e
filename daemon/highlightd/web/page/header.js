// The heading: the recording that is playing, or the problem that prevents it.

import { getElement, setText } from "./dom.js";
import { formatRecordingDetail, joinDetails } from "./format.js";
import { showError, withdrawError } from "./notices.js";
import { describeProblem } from "./problems.js";

// These disable the list of recordings too, so they are also shown where the heading is scrolled out of view.
const CONNECTION_PROBLEM_CODES = ["offline", "timeout", "unavailable"];

let connectionError = null;

function reportConnectionProblem(problem) {
  const error = CONNECTION_PROBLEM_CODES.includes(problem?.code) ? describeProblem(problem).heading : null;
  if (error === connectionError) return;
  if (error) showError(error);
  else withdrawError(connectionError);
  connectionError = error;
}

export function renderHeader({ playing, paused, problem }) {
  if (playing) {
    setText("title", playing.title);
    setText("detail", joinDetails(paused && "Paused", formatRecordingDetail(playing)));
  } else {
    const { heading, advice } = describeProblem(problem);
    setText("title", heading);
    setText("detail", advice);
  }
  getElement("detail").classList.toggle("live", Boolean(playing?.live));
  getElement("token-form").hidden = problem?.code !== "unauthorized";
  getElement("remote").hidden = problem?.code === "unauthorized";
  reportConnectionProblem(problem);
}
