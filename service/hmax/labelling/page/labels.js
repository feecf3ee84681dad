// The list of labels: pick, add, rename and remove.

import { colourAt } from "../page/boxes.js";
import { byId, element, styled } from "../page/dom.js";
import * as api from "./api.js";
import { editor } from "./editor.js";
import { report, reporting } from "./problems.js";

let shown = "";

export const labelList = {
  refresh: async () => {}, // brings the labels from the server

  show() {
    const wanted = JSON.stringify([editor.labels, editor.label]);
    if (wanted === shown || byId("labels").querySelector("input")) return;
    shown = wanted;
    byId("labels").replaceChildren(...editor.labels.map(row));
  },
};

const changing = (change) =>
  reporting(async (...given) => {
    report("other");
    await change(...given);
    await labelList.refresh();
  });

function row({ id, name, boxes }, index) {
  const pick = element(
    "button",
    { className: "pick", ariaPressed: String(id === editor.label), onclick: () => editor.pickLabel(id) },
    element("kbd", {}, index < 9 ? index + 1 : ""),
    element("b", {}, name),
    element("small", { title: "Confirmed boxes" }, boxes),
  );
  const tool = (sign, verb, onclick) => element("button", { title: verb, ariaLabel: `${verb} ${name}`, onclick }, sign);
  const item = element("li", {}, pick, tool("✎", "Rename", () => startRenaming(item, id, name)));
  if (!boxes && editor.labels.length > 1) item.append(tool("×", "Remove", changing(() => api.removeLabel(id))));
  return styled(item, { "--colour": colourAt(index) });
}

function startRenaming(item, id, name) {
  const input = element("input", { type: "text", value: name, ariaLabel: `A new name for ${name}` });
  input.onkeydown = ({ key, isComposing }) => {
    if (key === "Escape") input.value = name;
    if (["Enter", "Escape"].includes(key) && !isComposing) input.blur();
  };
  input.onblur = () => {
    [input.onblur, shown] = [null, ""];
    input.remove();
    labelList.show();
    if (input.value !== name) changing(api.renameLabel)(id, input.value);
  };
  item.replaceChildren(input);
  input.focus();
  input.select();
}

byId("new-label").onsubmit = changing(async (event) => {
  event.preventDefault();
  const label = await api.addLabel(byId("label-name").value);
  byId("label-name").value = "";
  document.activeElement.blur();
  await labelList.refresh();
  editor.pickLabel(label);
});
