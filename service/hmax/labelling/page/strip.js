// The thumbnails: first the photos that have been worked on, then the rest. Only those in view exist.

import { byId, element, styled } from "../page/dom.js";
import { pictureOf } from "./api.js";

const PITCH = 90;
const SIGNS = { confirmed: "✓", again: "↻", draft: "…", skipped: "skip", unreadable: "!" };
export const STATE_NAMES = {
  new: "Not confirmed",
  draft: "Not confirmed",
  confirmed: "Confirmed",
  again: "Look again",
  skipped: "Skipped",
  unreadable: "Unreadable",
};

const [view, track] = [byId("strip"), byId("thumbnails")];
const seen = new Set();
let [order, states, current, buttons] = [[], {}, null, new Map()];

export const strip = {
  names: new Map(), // by id, in the order of the files
  onPick: () => {},

  show(newStates = states) {
    states = newStates;
    for (const id in states) if (states[id] !== "unreadable") seen.add(id);
    const ids = [...this.names.keys()];
    order = [...[...seen].filter((id) => this.names.has(id)), ...ids.filter((id) => !seen.has(id))];
    styled(track, { width: `${order.length * PITCH + 10}px` });
    draw();
  },

  visit(id) {
    seen.add((current = id));
    this.show();
    view.scrollLeft = (order.indexOf(id) + 0.5) * PITCH - view.clientWidth / 2;
  },

  beside: (by) => order[order.indexOf(current) + by],
};

function thumbnail(id) {
  const picture = element("img", { src: pictureOf({ id }, "thumbnail"), alt: "", fetchPriority: "low" });
  const onclick = () => strip.onPick(id);
  return track.appendChild(element("button", { onclick }, picture, element("span", { className: "badge" })));
}

function draw() {
  if (!current) return; // the first photo goes before any thumbnail
  const first = Math.floor(view.scrollLeft / PITCH);
  const shown = order.slice(first, first + Math.ceil(view.clientWidth / PITCH) + 1);
  for (const [id, button] of buttons) {
    if (shown.includes(id)) continue;
    button.firstChild.removeAttribute("src");
    button.remove();
  }
  buttons = new Map(shown.map((id) => [id, buttons.get(id) ?? thumbnail(id)]));
  shown.forEach((id, index) => {
    const [button, state] = [buttons.get(id), states[id] ?? "new"];
    button.title = button.ariaLabel = `${strip.names.get(id)}: ${STATE_NAMES[state]}`;
    button.ariaCurrent = String(id === current);
    button.dataset.state = state;
    Object.assign(button.lastChild, { textContent: SIGNS[state] ?? "", hidden: !SIGNS[state] });
    styled(button, { left: `${(first + index) * PITCH}px` });
  });
}

view.onscroll = draw;
view.addEventListener("wheel", ({ deltaY }) => (view.scrollLeft += deltaY), { passive: true });
new ResizeObserver(draw).observe(view);
