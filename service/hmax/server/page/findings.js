// A result as boxes, lists and JSON, and a model's card.

import { area, colourAt, outline, percent, placeCaptions, twoPlaces } from "./boxes.js";
import { byId, element, styled } from "./dom.js";

const MOST_LABELS = 8;
const NO_WINDOW = -100; // the score of a label that had nowhere to look

const colourOf = (label, card) => colourAt(card.labels.indexOf(label));
const corners = ({ box }) => [box.x_min, box.y_min, box.x_max, box.y_max];

let outlines = []; // the chosen one first, and then the best
const arrange = () => placeCaptions(outlines, byId("frame"));
new ResizeObserver(arrange).observe(byId("frame"));

function row(tag, { label, confidence }, card) {
  const meter = styled(element("span", { className: "meter" }), {
    "--colour": colourOf(label, card),
    "--share": percent(confidence),
  });
  const value = element("span", { className: "value" }, twoPlaces(confidence));
  return element(tag, { className: "row" }, element("span", {}, label), meter, value);
}

/** Show the detections in `shown`. Returns a function that marks one of them as chosen. */
export function showFindings(result, shown, card, choose) {
  const views = shown.map((found) => {
    const caption = `${found.label} ${twoPlaces(found.confidence)}`;
    const box = outline(corners(found), result, caption, colourOf(found.label, card));
    const button = row("button", found, card);
    box.onclick = button.onclick = () => choose(found);
    return { found, box, button };
  });
  const smallOnTop = [...views].sort((a, b) => area(corners(b.found)) - area(corners(a.found)));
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
    const ranked = [...views].sort((a, b) => (b.found === chosen) - (a.found === chosen));
    outlines = ranked.map(({ box }) => box);
    arrange();
  };
}

function whyNothing({ detections, labels, width, height }, card) {
  if (card.kind === "classifier") return "This model names the whole image and draws no boxes.";
  if (labels.every(({ score }) => score <= NO_WINDOW)) {
    return `This photo of ${width}×${height} pixels is too small for this model, or blank.`;
  }
  if (!detections.length) return "Nothing was found.";
  return `Nothing at this confidence. The best is ${twoPlaces(detections[0].confidence)}.`;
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
