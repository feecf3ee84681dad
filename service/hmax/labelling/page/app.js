// Which photo is on show, its suggestions, and the way from one photo to the next.

import { byId, element } from "../page/dom.js";
import * as api from "./api.js";
import { besides, editor } from "./editor.js";
import { finishing } from "./finishing.js";
import "./keys.js";
import { labelList } from "./labels.js";
import { report, reporting } from "./problems.js";
import { counted, showDoubts, showQuality } from "./quality.js";
import { save, startAfresh } from "./saving.js";
import { STATE_NAMES, strip } from "./strip.js";
import { viewport } from "./viewport.js";

const POLL_MILLISECONDS = 200;
const GLANCE_MILLISECONDS = 200; // nobody has seen boxes that are newer than this
const ZOOM_STEP = 1.5;

let status = null;
let [current, upcoming] = ["", null]; // a photo's id, and a promise of the next one's
let [shownAt, remark] = [0, ""];

/** A photo with its picture, ready to show. */
async function load(id) {
  const photo = await api.view(id);
  const picture = element("img", { id: "photo", alt: photo.name, src: api.pictureOf(photo) });
  await picture.decode().catch(() => {
    throw Object.assign(new Error(`${photo.name} cannot be shown.`), { status: 400 });
  });
  return [photo, picture];
}

async function open(id) {
  const [photo, picture] = await load(id).catch((error) => {
    if (![400, 413].includes(error.status)) throw error;
    byId("unreadable").textContent = `${error.message} It is left out.`;
    return [null];
  });
  [current, shownAt, remark] = [id, performance.now(), ""];
  history.replaceState(null, "", `#${id}`);
  byId("photo-name").textContent = byId("photo-name").title = strip.names.get(id);
  byId("unreadable").hidden = Boolean(photo);
  byId("frame").hidden = !photo;
  byId("suggest").hidden = true;
  if (photo) byId("photo").replaceWith(picture);
  startAfresh();
  editor.open(photo);
  viewport.fit(photo ?? undefined);
  strip.visit(id);
  suggest();
  lookAhead();
}

/** Choose the next photo now, so that it is decoded before it is wanted. */
function lookAhead() {
  upcoming = api.next(current, !byId("teach-first").checked);
  upcoming.then((id) => id && load(id)).catch(() => (upcoming = null));
}

/** The next photo that can be read. */
async function advance() {
  do {
    const id = await (upcoming ?? api.next(current, !byId("teach-first").checked));
    if (!id) {
      remark = "That was the last photo. Finish and train when you are ready.";
      return current ? showControls() : open(strip.beside(1));
    }
    const leftOut = current && !editor.photo && `Left out ${strip.names.get(current)}, which cannot be read.`;
    await open(id);
    if (leftOut) report("other", leftOut, { OK: () => report("other") });
  } while (!editor.photo);
}

/** Nothing is edited meanwhile, and nothing follows unless the boxes are saved. */
const leaving = (action, then) =>
  reporting(async (...given) => {
    if (editor.isLocked || editor.isDragging) return;
    editor.isLocked = true;
    try {
      if (!editor.photo || (await save(action))) await then(...given);
    } finally {
      editor.isLocked = false;
    }
  });

/** Unless they are asked for, suggestions appear only on a photo that the user has not touched. */
const suggest = reporting(async (isAskedFor = false) => {
  const { photo } = editor;
  if (!photo || !status.can_suggest || (photo.state === "confirmed" && !isAskedFor)) return;
  const marks = await api.suggestions(photo.id);
  if (editor.photo !== photo || (photo.state === "confirmed" && !isAskedFor)) return;
  const isAgain = photo.state === "again" && !isAskedFor;
  const wanted = marks.filter(({ label }) => !isAgain || photo.unchecked.includes(label));
  const kept = editor.marks.filter(({ confidence }) => !confidence);
  const merged = [...kept, ...besides(kept, wanted)];
  const isFree = !editor.isTouched && (isAgain ? photo.unchecked.length : !photo.marks);
  byId("suggest").hidden = isAskedFor || isFree || !besides(editor.marks, wanted).length;
  if (JSON.stringify(merged) === JSON.stringify(editor.marks)) return;
  if (isAskedFor && !editor.isDragging) editor.edit(merged);
  else if (isFree && (await isStill(photo))) {
    shownAt = performance.now();
    editor.show(merged);
  }
});

/** Waits out a change of photo. Whether this one is still on show, open and untouched. */
async function isStill(photo) {
  while (editor.isLocked) await new Promise(requestAnimationFrame);
  return editor.photo === photo && photo.state !== "confirmed" && !editor.isTouched;
}

function hint({ photo, marks, chosen, labels }) {
  if (!photo) return "";
  const unchecked = labels.filter(({ id }) => photo.unchecked.includes(id)).map(({ name }) => `“${name}”`);
  if (chosen) return "Drag it or its handles, or pick another label.";
  if (unchecked.length) return `You confirmed this before ${unchecked.join(", ")}. Box any, and accept it again.`;
  if (marks.some(({ suggested }) => suggested)) return "Dashed boxes are suggestions. Click one to mend it.";
  return photo.state === "confirmed" ? "Edits here count at once." : "Drag a box around each object.";
}

function showControls() {
  const { photo, marks, chosen } = editor;
  const state = photo?.state ?? "unreadable";
  byId("photo-state").textContent = current && STATE_NAMES[state];
  byId("photo-state").dataset.state = state;
  byId("hint").textContent = byId("hint").title = remark || hint(editor);
  byId("accept-text").textContent = marks.length ? `Accept ${counted(marks.length, "box", "boxes")}` : "Nothing here";
  byId("accept").disabled = !photo;
  byId("undo").disabled = !editor.canUndo;
  byId("delete").disabled = byId("ignore").disabled = !chosen;
  byId("clear").disabled = !marks.some(({ suggested }) => suggested);
  labelList.show();
}

async function takeStatus() {
  const [before, news] = [status, await api.status(status?.token)];
  if (!news) return;
  if (news.run !== before?.run) strip.names = new Map(await api.listPhotos());
  status = news;
  const done = Object.values(status.states).filter((state) => ["confirmed", "again"].includes(state));
  byId("progress").textContent = `${done.length.toLocaleString("en")} of ${counted(strip.names.size, "photo")} confirmed`;
  const isRelabelled = JSON.stringify(status.labels) !== JSON.stringify(editor.labels);
  const isKnown = (label) => status.labels.some(({ id }) => id === label);
  editor.labels = status.labels;
  if (!isKnown(editor.label)) editor.label = status.labels[0].id;
  if (isRelabelled && !editor.isDragging) editor.show(editor.marks.filter((one) => !one.suggested || isKnown(one.label)));
  strip.show(status.states);
  showQuality(status);
  showDoubts(status, openDoubt);
  finishing.show(status);
  if (before && (status.learned !== before.learned || status.run !== before.run)) {
    suggest();
    lookAhead();
  }
}

let refreshing = Promise.resolve();
const refresh = () => (refreshing = refreshing.catch(() => {}).then(takeStatus));

async function poll() {
  try {
    await refresh();
    report("server");
    if (!current) await (strip.names.has(location.hash.slice(1)) ? open(location.hash.slice(1)) : advance());
  } catch (error) {
    if (error.status === undefined) throw error;
    report("server", `${error.message} Start hmax label again, and this page will go on by itself.`);
  } finally {
    setTimeout(poll, POLL_MILLISECONDS);
  }
}

const openDoubt = leaving("edit", async ({ photo, box, kind }) => {
  await open(photo);
  if (kind === "missing") suggest(true);
  else editor.show(editor.marks, editor.marks.find((mark) => String(mark.box) === String(box)));
});

const accept = leaving("confirm", advance);
const aimedAt = () => editor.chosen ?? editor.pointed;

byId("accept").onclick = () => {
  if (!editor.photo) return;
  if (editor.isTouched || performance.now() - shownAt > GLANCE_MILLISECONDS) return accept();
  byId("hint").textContent = "This has only just appeared. Look at it, and accept again.";
};
byId("skip").onclick = leaving("skip", advance);
byId("suggest").onclick = () => suggest(true);
byId("undo").onclick = editor.undo;
byId("delete").onclick = () => editor.removeWhere((mark) => mark === aimedAt());
byId("clear").onclick = () => editor.removeWhere(({ suggested }) => suggested);
byId("ignore").onclick = () => aimedAt() && editor.change(aimedAt(), { ignored: !aimedAt().ignored });
byId("fit").onclick = () => viewport.fit();
byId("zoom-in").onclick = () => viewport.zoomBy(ZOOM_STEP);
byId("zoom-out").onclick = () => viewport.zoomBy(1 / ZOOM_STEP);
byId("teach-first").checked = !localStorage.inOrder;
byId("teach-first").onchange = ({ target }) => {
  localStorage.inOrder = target.checked ? "" : "yes";
  lookAhead();
};

viewport.onChange = () => {
  const [{ photo }, picture] = [editor, byId("photo")];
  editor.arrange();
  const wanted = photo && Math.min(photo.width, photo.width * viewport.scale);
  if (wanted > 1.2 * picture.naturalWidth && picture.src === api.pictureOf(photo)) {
    picture.src = api.pictureOf(photo, "full");
  }
};
editor.onShow = showControls;
strip.onPick = leaving("edit", open);
labelList.refresh = finishing.refresh = refresh;
poll();
