// What the page holds, and what each action does to it.

import * as api from "./api.js";
import { byId, element, enableCopying, styled } from "./dom.js";
import { hideExplanation, showExplanation } from "./explanation.js";
import { showCard, showFindings } from "./findings.js";
import { call, setKey } from "./http.js";

const RETRY_MILLISECONDS = 2000;
const PASSING_STATUSES = [0, 408, 500, 502, 503, 504];

// `photo` is {name, origin, content}, and `pictured` is the one on show.
const state = { cards: [], photo: null, pictured: null, result: null, chosen: null, least: null };
let markChosen = () => {};
let retrying;

const currentCard = () => state.cards.find(({ name }) => name === byId("model").value);

/** `again` repeats what failed. It is offered if that may help, and runs when the server is back. */
function showError(error, again) {
  const needsKey = error?.status === 401;
  const isFirstAsking = needsKey && !byId("key").value;
  byId("problem").hidden = !error || isFirstAsking;
  byId("error").textContent = error?.message ?? "";
  byId("retry").hidden = !PASSING_STATUSES.includes(error?.status);
  byId("retry").onclick = again;
  clearInterval(retrying);
  if (error?.status === 0) {
    retrying = setInterval(() => call("healthz").then(again, () => {}), RETRY_MILLISECONDS);
  }
  if (needsKey) {
    byId("key-form").hidden = false;
    byId("key").select();
    byId("key").focus();
  } else if (error) {
    byId("problem").scrollIntoView({ block: "nearest" });
  }
}

/** Wrap an action so that calling it abandons its last call, and failures are shown. */
function latestOnly(action) {
  let controller;
  return async function run(...given) {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      await action(signal, ...given);
    } catch (error) {
      if (signal.aborted) return;
      showError(error, () => {
        showError(null);
        run(...given);
      });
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
  filter();
}

/** The photo as the server sees it. */
async function uprightPicture({ name, content }, signal) {
  const src = URL.createObjectURL(await api.preview(content, signal));
  const picture = element("img", { id: "photo", alt: name, src });
  await picture.decode();
  return picture;
}

function showPicture(photo, picture) {
  if (picture) {
    URL.revokeObjectURL(byId("photo").src);
    byId("photo").replaceWith(picture);
    styled(byId("frame"), { "--aspect": picture.naturalWidth / picture.naturalHeight });
  }
  state.pictured = photo;
  byId("invitation").hidden = Boolean(photo);
  byId("frame").hidden = !photo;
}

function setResult(result, status = "") {
  Object.assign(state, { result, chosen: null });
  byId("status").textContent = status;
  byId("boxes").replaceChildren();
  byId("findings").hidden = byId("code").hidden = !result;
  filter();
  explain();
}

const search = latestOnly(async (signal) => {
  showError(null);
  setResult(null, state.photo ? "Searching…" : "");
  const { photo } = state;
  byId("stage").ariaBusy = String(Boolean(photo));
  try {
    if (!state.cards.length) await loadModels();
    if (!photo) return;
    if (state.pictured !== photo) {
      const picture = await uprightPicture(photo, signal);
      signal.throwIfAborted();
      showPicture(photo, picture);
    }
    const start = performance.now();
    const result = await api.detect(photo.content, byId("model").value, signal);
    const roundTrip = performance.now() - start;
    if (result.model_version !== currentCard().version) await loadModels();
    signal.throwIfAborted();
    const times = `${result.elapsed_ms.toFixed(1)} ms (${roundTrip.toFixed(0)} ms round trip)`;
    setResult(result, `${photo.name} · ${result.width}×${result.height} · ${times}`);
  } catch (error) {
    if (signal.aborted) return;
    if (state.pictured !== photo) await showAsItIs(photo, error);
    setResult(null, state.pictured?.name);
    throw error;
  } finally {
    if (!signal.aborted) byId("stage").ariaBusy = "false";
  }
});

/** While the server is away, the browser's own view of a new photo stands in. */
async function showAsItIs(photo, error) {
  if (!photo || !PASSING_STATUSES.includes(error.status)) return showPicture(null);
  const picture = element("img", { id: "photo", alt: photo.name, src: URL.createObjectURL(photo.content) });
  await picture.decode().then(() => showPicture({ ...photo }, picture), () => showPicture(null));
}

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
  markChosen = showFindings(result, shown, currentCard(), (found) => choose(found, true));
  byId("curl").textContent = api.curlCommand(pictured, result.model, least);
  byId("pasted").hidden = pictured.origin !== "clipboard";
  const fallback = byId("explain").checked ? (shown[0] ?? null) : null;
  choose(shown.includes(state.chosen) ? state.chosen : fallback);
}

function choose(found, isPointedAt = false) {
  markChosen(found);
  if (found === state.chosen && !isPointedAt) return;
  state.chosen = found;
  explain(isPointedAt);
}

const explain = latestOnly(async (signal, isAskedFor) => {
  const { pictured, result, chosen } = state;
  if (!chosen || !byId("explain").checked) return hideExplanation();
  try {
    showExplanation(await api.explain(pictured.content, result.model, chosen, signal), chosen, result);
  } catch (error) {
    if (!signal.aborted) hideExplanation();
    throw error;
  }
  if (isAskedFor && matchMedia("(max-width: 54rem)").matches) byId("why").scrollIntoView();
});

/** The content is copied now, so that what becomes of the file later does not matter. */
const open = latestOnly(async (signal, file, origin = "disk") => {
  if (origin === "sample") file = new File([await (await call(api.SAMPLE)).blob()], "sample.jpg");
  if (!file) return;
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. It may be a folder, or have been moved.`);
  });
  signal.throwIfAborted();
  const name = origin === "clipboard" ? `pasted${/\.\w+$/.exec(file.name) ?? ".png"}` : file.name;
  state.photo = { name, origin, content: new Blob([bytes]) };
  search();
});

byId("choose").onclick = byId("invitation").onclick = () => byId("file").click();
byId("sample").onclick = () => open(null, "sample");
byId("save-pasted").onclick = () => {
  const { name, content } = state.pictured;
  element("a", { download: name, href: URL.createObjectURL(content) }).click();
};
byId("confidence").oninput = ({ target }) => {
  state.least = target.valueAsNumber;
  filter();
};
byId("own-thresholds").onclick = () => {
  state.least = null;
  filter();
};
byId("file").onchange = async ({ target }) => {
  await open(target.files[0]);
  target.value = "";
};
byId("model").onchange = () => {
  showCard(currentCard());
  search();
};
byId("explain").onchange = () => {
  filter();
  explain(true);
};
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  setKey(byId("key").value);
  state.cards = [];
  search();
};
enableCopying();
document.addEventListener("paste", ({ clipboardData }) => open(clipboardData.files[0], "clipboard"));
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
