// The sliders and the checkbox. Each follows the player's criteria, except while it is being changed.

import { sendCommand } from "./commands.js";
import { getElement, setText } from "./dom.js";

const SLIDERS = {
  "sensitivity": {
    readValue: (criteria) => Math.round(100 * (1 - criteria.threshold)),
    buildChange: (value) => ({ threshold: (100 - value) / 100 }),
    formatLabel: (value) => `${value}%`,
  },
  "lead-in": {
    readValue: (criteria) => criteria.lead_in_s,
    buildChange: (value) => ({ lead_in_s: value }),
    formatLabel: (value) => `+${value} s`,
  },
  "minutes": {
    readValue: (criteria) => criteria.digest_minutes,
    buildChange: (value) => ({ digest_minutes: value }),
    formatLabel: (value) => `${value} min`,
  },
};

let heldSliderId = null;
let pendingChangeCount = 0;

function renderSliderLabel(id, value) {
  setText(`${id}-value`, SLIDERS[id].formatLabel(value));
  getElement(id).setAttribute("aria-valuetext", SLIDERS[id].formatLabel(value));
}

async function sendChange(change) {
  pendingChangeCount++;
  await sendCommand("adjust", change);
  pendingChangeCount--;
}

export function renderSettings({ criteria, playing, problem }) {
  getElement("settings").disabled = !criteria || problem?.code === "no_player";
  if (!criteria || pendingChangeCount) return;
  getElement("tennis").hidden = playing?.sport !== "tennis" && !criteria.every_point;
  getElement("every-point").checked = criteria.every_point;
  for (const [id, slider] of Object.entries(SLIDERS)) {
    if (id === heldSliderId) continue;
    getElement(id).value = slider.readValue(criteria);
    renderSliderLabel(id, slider.readValue(criteria));
  }
}

for (const [id, slider] of Object.entries(SLIDERS)) {
  const input = getElement(id);
  input.onpointerdown = () => (heldSliderId = id);
  input.oninput = () => renderSliderLabel(id, input.valueAsNumber);
  input.onchange = () => sendChange(slider.buildChange(input.valueAsNumber));
}
// A drag that ends at its starting value fires no `change` event.
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (heldSliderId = null));
getElement("every-point").onchange = (event) => sendChange({ every_point: event.target.checked });
