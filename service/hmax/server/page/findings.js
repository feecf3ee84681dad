// A result as boxes, lists and JSON, and a model's card.

import { byId, element, styled } from "./dom.js";

const PALETTE = ["#4cc9f0", "#ffb703", "#52d6a4", "#f78fb3", "#b8a1ff", "#f0e442", "#ff8a5b"];
const MOST_LABELS = 8;

const percent = (share) => `${100 * share}%`;
const colourOf = (label, card) => PALETTE[Math.max(card.labels.indexOf(label), 0) % PALETTE.length];
const area = ({ box }) => (box.x_max - box.x_min) * (box.y_max - box.y_min);

function row(tag, { label, confidence }, card) {
  const meter = styled(element("span", { className: "meter" }), {
    "--colour": colourOf(label, card),
    "--share": percent(confidence),
  });
  const value = element("span", { className: "value" }, confidence.toFixed(2));
  return element(tag, { className: "row" }, element("span", {}, label), meter, value);
}

function outline({ label, confidence, box }, { width, height }, card) {
  const caption = element("span", {}, `${label} ${confidence.toFixed(2)}`);
  const made = element("div", { className: "box" }, caption);
  made.classList.toggle("at-top", box.y_min < 0.06 * height);
  made.classList.toggle("at-right", box.x_min > 0.8 * width);
  return styled(made, {
    "--colour": colourOf(label, card),
    left: percent(box.x_min / width),
    top: percent(box.y_min / height),
    width: percent((box.x_max - box.x_min) / width),
    height: percent((box.y_max - box.y_min) / height),
  });
}

/** Show the detections in `shown`. Returns a function that marks one of them as chosen. */
export function showFindings(result, shown, card, choose) {
  const views = shown.map((found) => {
    const [box, button] = [outline(found, result, card), row("button", found, card)];
    box.onclick = button.onclick = () => choose(found);
    return { found, box, button };
  });
  const smallOnTop = [...views].sort((a, b) => area(b.found) - area(a.found));
  byId("boxes").replaceChildren(...smallOnTop.map(({ box }) => box));
  byId("detections").replaceChildren(...views.map(({ button }) => element("li", {}, button)));
  const verdicts = result.labels.slice(0, MOST_LABELS);
  byId("verdicts").replaceChildren(...verdicts.map((verdict) => row("li", verdict, card)));
  byId("count").textContent = shown.length;
  byId("nothing").hidden = shown.length > 0;
  byId("nothing").textContent = whyNothing(result, card);
  const truncated = result.truncated && shown.length === result.detections.length;
  byId("json").textContent = JSON.stringify({ ...result, detections: shown, truncated }, null, 2);
  return (chosen) => {
    for (const { found, box, button } of views) {
      box.classList.toggle("chosen", found === chosen);
      button.setAttribute("aria-pressed", found === chosen);
    }
  };
}

function whyNothing({ detections }, card) {
  if (card.kind === "classifier") return "This model names the whole image and draws no boxes.";
  if (!detections.length) return "Nothing was found.";
  return `Nothing at this confidence. The best is ${detections[0].confidence.toFixed(2)}.`;
}

export function showCard(card) {
  const more = card.labels.length - MOST_LABELS;
  const labels = card.labels.slice(0, MOST_LABELS).join(", ");
  const facts = [
    ["Labels", more > 0 ? `${labels} and ${more} more` : labels],
    ["Kind", `${card.kind}, ${card.preset} preset`],
    ["Version", card.version],
    ...Object.entries(card.accuracy).map(([name, value]) => [name, `${+value.toPrecision(3)}`]),
    ...Object.entries(card.thresholds)
      .slice(0, MOST_LABELS)
      .map(([label, value]) => [`least confidence ${label}`, value.toFixed(2)]),
  ];
  const pair = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  byId("about").hidden = false;
  byId("description").textContent = card.description;
  byId("facts").replaceChildren(...facts.map(pair));
  byId("sources").hidden = !card.training_data.length;
  byId("source-list").replaceChildren(...card.training_data.map((text) => element("p", {}, text)));
}
