// Mouse, pen and fingers on the photo: draw, choose, move, resize, pan and zoom.

import { area, place } from "../page/boxes.js";
import { byId, styled } from "../page/dom.js";
import { editor, HANDLES, LEAST_SIDE } from "./editor.js";
import { viewport } from "./viewport.js";

const REACH = { mouse: 8, pen: 10, touch: 20 }; // of a handle, in the screen's pixels
const LEAST_DRAG = { mouse: 4, pen: 5, touch: 9 };

const stage = byId("stage");
const pointers = new Map(); // where each one that is down lies in the window
let drag = null;

export const gestures = { isPanning: false }; // while the space bar is held

const spot = ({ clientX, clientY }) => [clientX, clientY];
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const holds = ([left, top, right, bottom], [x, y], slack = 0) =>
  x >= left - slack && x <= right + slack && y >= top - slack && y <= bottom + slack;

function markAt(point) {
  const under = editor.marks.filter(({ box }) => holds(box, point, 3 / viewport.scale));
  return under.sort((a, b) => area(a.box) - area(b.box))[0] ?? null;
}

/** The chosen box's handle at a point, as shares of its sides. Its middle moves it. */
function handleAt(point, type) {
  if (!editor.chosen) return null;
  const [left, top, right, bottom] = editor.chosen.box;
  const away = ([x, y]) => distance(point, [left + x * (right - left), top + y * (bottom - top)]);
  const nearest = [...HANDLES, [0.5, 0.5]].sort((a, b) => away(a) - away(b))[0];
  if (away(nearest) * viewport.scale <= (REACH[type] ?? REACH.mouse)) return nearest;
  return holds(editor.chosen.box, point) ? [0.5, 0.5] : null;
}

const isMiddle = ([x, y]) => x === 0.5 && y === 0.5;

function cursorOf(handle) {
  if (gestures.isPanning) return "grab";
  if (!handle) return "";
  if (isMiddle(handle)) return "move";
  return `${["n", "", "s"][2 * handle[1]]}${["w", "", "e"][2 * handle[0]]}-resize`;
}

function draggedBox({ from, mark, handle }, to) {
  const shift = [to[0] - from[0], to[1] - from[1]];
  if (handle && isMiddle(handle)) return editor.moved(mark.box, ...shift);
  const pulled = (edge, side) => edge + (handle[side % 2] === side >> 1 ? shift[side % 2] : 0);
  const limits = [editor.photo.width, editor.photo.height];
  const [a, b, c, d] = (handle ? mark.box.map(pulled) : [...from, ...to]).map((edge, side) =>
    Math.min(Math.max(edge, 0), limits[side % 2]),
  );
  return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
}

function endDrag() {
  [drag, editor.isDragging] = [null, false];
  editor.show();
}

stage.onpointerdown = (event) => {
  document.activeElement.blur();
  if (!editor.photo) return;
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, spot(event));
  if (pointers.size > 1) return endDrag();
  if (event.button || gestures.isPanning || editor.isLocked) return;
  const from = viewport.pointAt(spot(event));
  drag = { start: spot(event), from, mark: editor.chosen, handle: handleAt(from, event.pointerType) };
  editor.isDragging = true;
};

stage.onpointermove = (event) => {
  const [now, before] = [spot(event), pointers.get(event.pointerId)];
  const point = viewport.pointAt(now);
  if (event.pointerType !== "touch") hover(event, point, Boolean(before));
  if (!before) return;
  pointers.set(event.pointerId, now);
  if (!drag) return slide(before, now, [...pointers.values()].find((other) => other !== now));
  if (!drag.box && distance(now, drag.start) < (LEAST_DRAG[event.pointerType] ?? LEAST_DRAG.mouse)) return;
  drag.box = draggedBox(drag, point);
  drag.outline ??= editor.outlineOf({ label: editor.label, box: drag.box });
  const outline = drag.handle ? editor.outlines.get(drag.mark) : byId("boxes").appendChild(drag.outline);
  place(outline, drag.box, editor.photo);
};

function hover(event, point, isDown) {
  const corner = stage.getBoundingClientRect();
  if (!isDown) {
    stage.style.cursor = cursorOf(handleAt(point, event.pointerType));
    editor.point(markAt(point));
  }
  byId("crosshair").hidden = Boolean(stage.style.cursor) || !editor.photo;
  styled(byId("crosshair"), { "--x": `${event.clientX - corner.left}px`, "--y": `${event.clientY - corner.top}px` });
}

/** One pointer pans. With another beside it, they zoom too. */
function slide(before, now, other) {
  const share = other ? 0.5 : 1;
  viewport.pan(share * (now[0] - before[0]), share * (now[1] - before[1]));
  if (!other) return;
  const middle = [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2];
  viewport.zoomBy(distance(now, other) / Math.max(distance(before, other), 1), middle);
}

stage.onpointerup = stage.onpointercancel = (event) => {
  pointers.delete(event.pointerId);
  if (!drag) return;
  const { box, handle, mark, from } = drag;
  endDrag();
  if (event.type === "pointercancel") return;
  if (!box) return editor.show(editor.marks, markAt(from));
  if (Math.min(box[2] - box[0], box[3] - box[1]) < LEAST_SIDE) return;
  if (handle) editor.change(mark, { box });
  else editor.add(box);
};

stage.onpointerleave = () => {
  byId("crosshair").hidden = true;
  editor.point(null);
};
stage.oncontextmenu = (event) => event.preventDefault();
stage.onwheel = (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  viewport.zoomBy(2 ** (-pixels / (event.ctrlKey ? 80 : 300)), spot(event));
};
