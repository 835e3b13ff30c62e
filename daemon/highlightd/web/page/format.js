// Format positions, dates and the details of a recording.

const DATE_FIELDS = { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
const CURRENT_YEAR_FORMAT = new Intl.DateTimeFormat([], DATE_FIELDS);
const OTHER_YEAR_FORMAT = new Intl.DateTimeFormat([], { ...DATE_FIELDS, year: "numeric" });
const STATE_LABELS = {
  waiting: "Not analysed yet",
  analysing: "Being analysed",
  skipped: "Not sport, so it has no highlights",
  failed: "Could not be analysed",
};

export function formatPosition(seconds) {
  const totalSeconds = Math.floor(seconds);
  const padTwoDigits = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(totalSeconds / 60);
  const hoursAndMinutes = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${padTwoDigits(minutes % 60)}`;
  return `${hoursAndMinutes}:${padTwoDigits(totalSeconds % 60)}`;
}

function formatDate(unixTime) {
  const date = new Date(unixTime * 1000);
  if (!unixTime || Number.isNaN(date.getTime())) return "";
  return (date.getFullYear() === new Date().getFullYear() ? CURRENT_YEAR_FORMAT : OTHER_YEAR_FORMAT).format(date);
}

export function joinDetails(...details) {
  return details.filter(Boolean).join(" · ");
}

export function formatRecordingDetail({ channel, start_time: startTime, state, live }) {
  const stateLabel = live && state === "analysing" ? "" : STATE_LABELS[state];
  return joinDetails(live && "Recording", stateLabel, formatDate(startTime), channel);
}
