// What the page holds, and what each action does to it.

import * as api from "./api.js";
import { byId, element, styled } from "./dom.js";
import { hideExplanation, showExplanation } from "./explanation.js";
import { showCard, showFindings } from "./findings.js";

const state = { cards: [], file: null, pictured: null, result: null, chosen: null, least: null };
let markChosen = () => {};

const currentCard = () => state.cards.find(({ name }) => name === byId("model").value);

function showError(error) {
  const needsKey = error?.status === 401;
  const isFirstAsking = needsKey && !byId("key").value;
  byId("error").hidden = !error || isFirstAsking;
  byId("error").textContent = error?.message ?? "";
  if (needsKey) {
    byId("key-form").hidden = false;
    byId("key").select();
    byId("key").focus();
  } else if (error) {
    byId("error").scrollIntoView({ block: "nearest" });
  }
}

/** Wrap an action so that calling it abandons its last call, and failures are shown. */
function latestOnly(action) {
  let controller;
  return async () => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      await action(signal);
    } catch (error) {
      if (!signal.aborted) showError(error);
    }
  };
}

async function loadModels() {
  const listing = await api.listModels();
  const wanted = byId("model").value;
  state.cards = listing.models;
  byId("model").replaceChildren(...listing.models.map(({ name }) => new Option(name, name)));
  byId("model").value = state.cards.some(({ name }) => name === wanted) ? wanted : listing.default;
  byId("key-form").hidden = true;
  showCard(currentCard());
}

async function decoded(blob) {
  const picture = element("img", { src: URL.createObjectURL(blob) });
  await picture.decode().catch(() => URL.revokeObjectURL(picture.src));
  return picture;
}

/** The photo as the server saw it. Only for JPEG do all browsers agree with it on what is up. */
async function uprightPicture(file, { width, height }, signal) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  if (first === 0xff && second === 0xd8) {
    const original = await decoded(file);
    if (original.naturalWidth === width && original.naturalHeight === height) return original;
    URL.revokeObjectURL(original.src);
  }
  return decoded(await api.preview(file, signal));
}

function showPicture(file, picture, { width, height }) {
  URL.revokeObjectURL(byId("photo").src);
  byId("photo").replaceWith(Object.assign(picture, { id: "photo", alt: file.name }));
  styled(byId("frame"), { "--aspect": width / height });
  state.pictured = file;
}

function setResult(result, status = "") {
  Object.assign(state, { result, chosen: null });
  byId("stage").ariaBusy = "false";
  byId("status").textContent = status;
  byId("invitation").hidden = Boolean(result);
  for (const id of ["frame", "findings", "code"]) byId(id).hidden = !result;
  filter();
  explain();
}

const search = latestOnly(async (signal) => {
  showError(null);
  if (!state.cards.length) await loadModels();
  const { file } = state;
  if (!file) return;
  byId("stage").ariaBusy = "true";
  byId("status").textContent = "Searching…";
  try {
    const start = performance.now();
    const result = await api.detect(file, byId("model").value, signal);
    const roundTrip = performance.now() - start;
    if (result.model_version !== currentCard().version) await loadModels();
    const picture = state.pictured === file ? null : await uprightPicture(file, result, signal);
    signal.throwIfAborted();
    if (picture) showPicture(file, picture, result);
    const times = `${result.elapsed_ms.toFixed(1)} ms (${roundTrip.toFixed(0)} ms round trip)`;
    setResult(result, `${file.name} · ${result.width}×${result.height} · ${times}`);
  } catch (error) {
    if (!signal.aborted) setResult(null);
    throw error;
  }
});

function filter() {
  const { result, pictured, least } = state;
  const own = new Map(Object.entries(currentCard()?.thresholds ?? {}));
  const limits = least === null ? [...new Set(own.values())].sort() : [least];
  const ends = new Set([limits[0] ?? 0.5, limits.at(-1) ?? 0.5]);
  byId("confidence").value = limits[0] ?? 0.5;
  byId("confidence-value").value = [...ends].map((end) => end.toFixed(2)).join(" to ");
  byId("own-thresholds").hidden = least === null;
  if (!result) return;
  const shown = result.detections.filter(
    ({ label, confidence }) => confidence >= (least ?? own.get(label)),
  );
  markChosen = showFindings(result, shown, currentCard(), choose);
  byId("curl").textContent = api.curlCommand(pictured.name, result.model, least);
  const fallback = byId("explain").checked ? (shown[0] ?? null) : null;
  choose(shown.includes(state.chosen) ? state.chosen : fallback);
}

function choose(found) {
  markChosen(found);
  if (found === state.chosen) return;
  state.chosen = found;
  explain();
}

const explain = latestOnly(async (signal) => {
  const { pictured, result, chosen } = state;
  if (!chosen || !byId("explain").checked) return hideExplanation();
  try {
    showExplanation(await api.explain(pictured, result.model, chosen, signal), chosen, result);
  } catch (error) {
    if (!signal.aborted) hideExplanation();
    throw error;
  }
});

function open(file) {
  if (!file) return;
  state.file = file;
  search();
}

async function openSample() {
  open(new File([await (await fetch("page/sample.jpg")).blob()], "sample.jpg"));
}

async function copy(button) {
  const source = byId(button.dataset.copy);
  if (!navigator.clipboard) return getSelection().selectAllChildren(source); // plain HTTP
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

byId("choose").onclick = byId("invitation").onclick = () => byId("file").click();
byId("sample").onclick = () => openSample().catch(showError);
byId("confidence").oninput = ({ target }) => {
  state.least = target.valueAsNumber;
  filter();
};
byId("own-thresholds").onclick = () => {
  state.least = null;
  filter();
};
byId("file").onchange = ({ target }) => {
  open(target.files[0]);
  target.value = "";
};
byId("model").onchange = () => {
  showCard(currentCard());
  search();
};
byId("explain").onchange = () => {
  showError(null);
  filter();
  explain();
};
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  api.setKey(byId("key").value);
  state.cards = [];
  search();
};
for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = () => copy(button).catch(showError);
}
document.addEventListener("paste", ({ clipboardData }) => open(clipboardData.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    const [file] = event.dataTransfer.files;
    if (file) open(file);
    else showError(new Error("That was not a file. Save the picture, or copy it and paste it here."));
  });
}

search();
