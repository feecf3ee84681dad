// The keyboard. A key with a button presses that button.

import { byId } from "../page/dom.js";
import { editor } from "./editor.js";
import { gestures } from "./gestures.js";
import { strip } from "./strip.js";
import { viewport } from "./viewport.js";

const BUTTONS = {
  enter: "accept", s: "skip", z: "undo", x: "delete", delete: "delete", backspace: "delete",
  i: "ignore", c: "clear", r: "suggest", f: "fit", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out",
};
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const OTHERS = {
  y: () => editor.redo(),
  "[": () => editor.chooseNext(-1),
  "]": () => editor.chooseNext(1),
  escape: () => editor.show(editor.marks, null),
  " ": () => (gestures.isPanning = true),
};

function actionOf({ key: typed, code, shiftKey, ctrlKey, metaKey, altKey, repeat }) {
  const key = typed.toLowerCase();
  if (key === "z" && shiftKey) return OTHERS.y;
  if ((ctrlKey || metaKey || altKey) && !"zy[]".includes(key)) return null;
  if (key in BUTTONS) return () => (repeat && !"z+=-".includes(key)) || byId(BUTTONS[key]).onclick();
  if (key in ARROWS) return () => arrow(ARROWS[key], shiftKey);
  const label = editor.labels[(/^(?:Digit|Numpad)([1-9])$/.exec(code)?.[1] ?? NaN) - 1];
  return OTHERS[key] ?? (label && (() => editor.pickLabel(label.id)));
}

function arrow([across, down], isLong) {
  const [{ chosen }, step] = [editor, (isLong ? 10 : 1) / viewport.scale];
  if (chosen) editor.change(chosen, { box: editor.moved(chosen.box, across * step, down * step) });
  else if (across && strip.beside(across)) strip.onPick(strip.beside(across));
}

document.onkeydown = (event) => {
  const isPressing = event.target.matches("button, input") && ["Enter", " "].includes(event.key);
  if (isPressing || event.target.closest('input[type="text"], dialog')) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  if (!editor.isDragging) action();
};
document.onkeyup = window.onblur = ({ key = " " }) => {
  if (key === " ") gestures.isPanning = false;
};

// A control that was clicked gives the focus back, so that Enter still accepts the photo.
document.addEventListener("click", ({ target, detail }) => {
  if (detail && !target.closest("dialog")) setTimeout(() => document.querySelector("main :is(button, [role=switch]):focus, #finish:focus")?.blur());
});
