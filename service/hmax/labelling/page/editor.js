// The boxes of the photo on show: what each edit does to them, and how they look.

import { area, colourAt, outline, overlap, percent, placeCaptions, twoPlaces } from "../page/boxes.js";
import { byId, element, styled } from "../page/dom.js";

export const LEAST_SIDE = 2.02; // pixels of the photo, with room for rounding
export const HANDLES = [0, 0.5, 1].flatMap((x) => [0, 0.5, 1].map((y) => [x, y])).toSpliced(4, 1);
const SAME_OBJECT = 0.45;

let [past, future] = [[], []];

// A mark is {label, box, ignored, suggested, confidence}, and is never changed in place.
export const editor = {
  photo: null,
  marks: [],
  chosen: null,
  pointed: null,
  outlines: new Map(),
  labels: [],
  label: null, // of the next box
  isLocked: false,
  isDragging: false,
  onEdit: () => {},
  onShow: () => {},

  /** The user has begun on it, so nothing may change by itself. */
  get isTouched() {
    return Boolean(past.length || future.length || this.chosen || this.isDragging);
  },
  get canUndo() {
    return past.length > 0;
  },

  open(photo) {
    [this.photo, past, future] = [photo, [], []];
    this.show(photo?.marks ?? []);
  },

  show(marks = this.marks, chosen = this.chosen) {
    this.marks = marks;
    this.chosen = marks.includes(chosen) ? chosen : null;
    if (!marks.includes(this.pointed)) this.pointed = null;
    const smallOnTop = marks.toSorted((a, b) => area(b.box) - area(a.box));
    this.outlines = new Map(smallOnTop.map((mark) => [mark, this.outlineOf(mark)]));
    byId("boxes").replaceChildren(...this.outlines.values());
    this.arrange();
    this.onShow();
  },

  edit(marks, chosen) {
    if (this.isLocked || !this.photo) return this.show();
    past.push(this.marks);
    future = [];
    this.show(marks, chosen);
    this.onEdit();
  },

  /** A suggestion that the user changes is theirs from then on. */
  change(mark, changes) {
    const changed = { ...mark, ...changes, suggested: false, confidence: null };
    const marks = this.marks.map((other) => (other === mark ? changed : other));
    this.edit(marks, mark === this.chosen ? changed : this.chosen);
  },

  add(box) {
    this.edit([...this.marks, { label: this.label, box, ignored: false, suggested: false, confidence: null }], null);
  },

  removeWhere(isUnwanted) {
    if (this.marks.some(isUnwanted)) this.edit(this.marks.filter((mark) => !isUnwanted(mark)));
  },

  undo: () => step(past, future),
  redo: () => step(future, past),

  pickLabel(label) {
    this.label = label;
    if (this.chosen && this.chosen.label !== label) this.change(this.chosen, { label });
    else this.show();
  },

  chooseNext(by) {
    const { marks, chosen } = this;
    const index = chosen ? marks.indexOf(chosen) + by : Math.min(by, 0);
    this.show(marks, marks.at(index % marks.length));
  },

  point(mark) {
    this.outlines.get(this.pointed)?.classList.remove("pointed");
    this.outlines.get((this.pointed = mark))?.classList.add("pointed");
  },

  /** A box moved as far as it can go inside the photo. */
  moved([left, top, right, bottom], across, down) {
    across = Math.min(Math.max(across, -left), this.photo.width - right);
    down = Math.min(Math.max(down, -top), this.photo.height - bottom);
    return [left + across, top + down, right + across, bottom + down];
  },

  outlineOf(mark) {
    const index = this.labels.findIndex(({ id }) => id === mark.label);
    const detail = mark.ignored ? ", ignored" : mark.suggested ? "?" : "";
    const confidence = mark.confidence ? ` ${twoPlaces(mark.confidence)}` : "";
    const caption = `${this.labels[index]?.name ?? "no label"}${detail}${confidence}`;
    const box = outline(mark.box, this.photo, caption, colourAt(index));
    const looks = { ...mark, chosen: mark === this.chosen, pointed: mark === this.pointed };
    box.classList.add(...["suggested", "ignored", "chosen", "pointed"].filter((look) => looks[look]));
    if (mark === this.chosen) {
      box.append(...HANDLES.map(([x, y]) => styled(element("i"), { left: percent(x), top: percent(y) })));
    }
    return box;
  },

  arrange() {
    const ranked = this.marks.toSorted((a, b) => (b === this.chosen) - (a === this.chosen));
    placeCaptions(ranked.map((mark) => this.outlines.get(mark)), byId("stage"));
  },
};

function step(from, to) {
  if (!from.length || editor.isLocked) return;
  to.push(editor.marks);
  editor.show(from.pop());
  editor.onEdit();
}

/** Those of `others` that are not on an object which one of `marks` has. */
export const besides = (marks, others) =>
  others.filter(({ box }) =>
    marks.every((mark) => {
      const shared = overlap(box, mark.box);
      return shared < SAME_OBJECT * (area(box) + (mark.ignored ? 0 : area(mark.box) - shared));
    }),
  );
