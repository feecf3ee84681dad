// The dialog that names the model, follows its training, and says how to use it.

import { byId, element, enableCopying } from "../page/dom.js";
import * as api from "./api.js";
import { counted } from "./quality.js";
import { save } from "./saving.js";

const dialog = byId("finishing");
let [status, isAwaited] = [null, false];

export const finishing = {
  refresh: async () => {},

  show(newStatus) {
    const { step, finished } = (status = newStatus);
    byId("finish").textContent = step ? `Training, ${Math.round(100 * step[1])}%` : "Finish and train";
    if (step) {
      isAwaited = true;
      [byId("step").textContent, byId("share").value] = step;
      showPart("training", `Training ${status.name}`);
    } else if (isAwaited) {
      isAwaited = false;
      if (finished?.card) showModel(finished);
      else showForm(finished?.error ?? "hmax label was stopped before the training ended.");
      if (!dialog.open) dialog.showModal();
    }
  },
};

function showPart(part, title) {
  for (const id of ["finish-form", "training", "trained"]) byId(id).hidden = id !== part;
  byId("finish-title").textContent = title;
}

function showForm(error = "", canReplace = false) {
  const photos = Object.values(status.states).filter((state) => ["confirmed", "again"].includes(state));
  const boxes = status.labels.reduce((sum, { boxes }) => sum + boxes, 0);
  byId("finish-note").textContent =
    `The full training learns from ${counted(boxes, "box", "boxes")} on ${counted(photos.length, "confirmed photo")}. ` +
    "You can go on labelling afterwards, and train again.";
  byId("model-name").value ||= status.name;
  byId("finish-problem").hidden = !error;
  byId("finish-error").textContent = error;
  byId("replace").hidden = !canReplace;
  showPart("finish-form", "Finish and train");
}

function showModel({ name, path, card, commands }) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = Object.entries(card.validation).map(([label, { ap50, interval, found, objects, false_boxes }]) =>
    row("td", label, `${found} of ${objects}`, false_boxes, `${ap50.toFixed(0)} (likely ${interval.join(" to ")})`),
  );
  byId("validation").hidden = !rows.length;
  byId("validation").replaceChildren(
    element("caption", { className: "note" }, "On photos that were held out"),
    row("th", "Label", "Found", "False boxes", "AP50"),
    ...rows,
  );
  byId("card-advice").textContent = card.advice;
  byId("commands").textContent = commands.join("\n");
  byId("model-path").textContent = `It is the one file ${path}`;
  showPart("trained", `${name} is in your store`);
}

async function start(replace) {
  if (!byId("finish-form").reportValidity()) return;
  try {
    await api.finish(byId("model-name").value, replace);
    await finishing.refresh();
  } catch (error) {
    showForm(error.message, error.status === 409);
  }
}

byId("finish").onclick = async () => {
  if (!status || !(await save("edit"))) return;
  if (!status.step) showForm();
  dialog.showModal();
  byId("model-name").focus();
};
byId("finish-form").onsubmit = (event) => {
  event.preventDefault();
  start(false);
};
byId("model-name").oninput = () => (byId("finish-problem").hidden = true);
byId("replace").onclick = () => start(true);
byId("close").onclick = () => dialog.close();
dialog.onclose = () => document.activeElement.blur();
enableCopying();
