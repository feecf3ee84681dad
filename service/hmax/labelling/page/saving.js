// Sends each edit to the disk, in order, and says "Saved" only when it is there.

import { byId } from "../page/dom.js";
import * as api from "./api.js";
import { besides, editor } from "./editor.js";
import { report } from "./problems.js";

const RETRY_MILLISECONDS = 2000;

let queue = Promise.resolve();
let [edits, savedEdits] = [0, 0];
let retrying;

const isSaved = () => edits === savedEdits;

function say(text) {
  byId("saved").textContent = text;
  byId("saved").classList.toggle("failed", text === "Not saved");
}

async function send(action) {
  if (action === "edit" && isSaved()) return true;
  const [{ photo, marks, labels }, sent] = [editor, edits];
  clearTimeout(retrying);
  try {
    const change = { action, marks, revision: photo.revision, labels: labels.map(({ id }) => id) };
    Object.assign(photo, await api.save(photo.id, change));
  } catch (error) {
    fail(error, action);
    return false;
  }
  savedEdits = sent;
  report("saving");
  say(isSaved() ? "Saved" : "Saving…");
  editor.onShow();
  return true;
}

function fail(error, action) {
  say("Not saved");
  if (error.status === 409) {
    const remedies = { "Show those boxes": () => reconcile(false), "Add mine to them": () => reconcile(true) };
    return report("saving", `${error.message} What you did here is not saved.`, remedies);
  }
  const what = { edit: "Your last edit is not saved", confirm: "This photo is not confirmed", skip: "This photo is not skipped" };
  report("saving", `${what[action]}. ${error.message}`, { [isSaved() ? "OK" : "Give up the edit"]: giveUp });
  if (!isSaved()) retrying = setTimeout(() => save("edit"), RETRY_MILLISECONDS);
}

function giveUp() {
  if (!isSaved()) editor.open(editor.photo);
  savedEdits = edits;
  report("saving");
  say("");
}

async function reconcile(keepsMine) {
  const [theirs, mine] = [await api.view(editor.photo.id).catch(() => null), editor.marks];
  if (!theirs) return;
  giveUp();
  editor.open(theirs);
  if (keepsMine) editor.edit([...editor.marks, ...besides(editor.marks, mine)]);
}

/** Whether the boxes on show are now on disk. The action is "edit", "confirm" or "skip". */
export const save = (action) => (queue = queue.then(() => send(action)));

/** Another photo is on show. */
export function startAfresh() {
  report("saving");
  if (byId("saved").matches(".failed")) say("");
}

editor.onEdit = () => {
  edits += 1;
  say("Saving…");
  save("edit");
};
addEventListener("beforeunload", (event) => isSaved() || event.preventDefault());
