// The heading and the advice for each problem, in a viewer's words.

const PROBLEMS = {
  offline: ["No connection", "Check that the box is on, and that this phone is on the same network."],
  timeout: ["The box is not answering", "It may be busy. This page keeps trying."],
  unauthorized: ["This phone has no access", "Open the whole link that highlightd gave you, or type its token."],
  unavailable: ["highlightd is not running", "Start it on the box. This page reconnects by itself."],
  no_player: ["No player is connected", "Start Kodi with the Highlights add-on, or mpv with highlightd's script."],
  unknown_player: ["That player has gone", "Switch it on, or choose another player."],
  player_unreachable: ["The player is off", "Start the player, and check that it allows remote control."],
  player_idle: ["Nothing is playing", "Choose a recording below, or start one on the television."],
  unknown_recording: ["No highlights for this video", "It is not one of highlightd's recordings. Choose one below."],
};

// `problem` has a `code`, and a `notice` if it comes from the server.
export function describeProblem({ code, notice }) {
  const [heading, advice] = PROBLEMS[code] ?? [notice || "Something went wrong", "Choose a recording below, or try again."];
  return { heading, advice };
}
