// How good the model is, in words and as a plot, and the boxes that it doubts.

import { colourAt, outline, percent } from "../page/boxes.js";
import { byId, element, styled } from "../page/dom.js";
import { pictureOf } from "./api.js";

const LEAST_PHOTOS = 3; // for a verdict
const GRADES = [
  [0.92, "Very good", "You could finish now."],
  [0.8, "Good", ""],
  [0.55, "Getting there", ""],
  [0, "Still learning", ""],
];
const PLOT = { left: 38, width: 234, top: 6, height: 52 };

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export function showQuality({ quality, labels, can_suggest, lesson, learned, trouble }) {
  const { recent, score, curve, neediest } = quality;
  const isJudged = recent.photos >= LEAST_PHOTOS;
  const [, grade, encouragement] = GRADES.find(([least]) => score >= least);
  const needy = (lesson > 0 || isJudged) && labels.find(({ id }) => id === neediest);
  byId("verdict").textContent = isJudged ? grade : can_suggest ? "Too early to judge" : "No model yet";
  byId("learning").textContent = learned < lesson ? "Learning…" : lesson && !trouble ? "Up to date" : "";
  byId("record").textContent = recent.photos
    ? record(recent)
    : can_suggest
      ? "Each photo that you accept tests its suggestions, and then teaches it."
      : "Box every object in this photo and accept it. Suggestions start from there.";
  byId("advice").textContent =
    trouble || (needy ? `More boxes of “${needy.name}” would help most.` : isJudged ? encouragement : "");
  byId("plot").hidden = curve.length < 2;
  if (curve.length < 2) return;
  const points = curve.map((share, index) => [
    PLOT.left + (PLOT.width * index) / (curve.length - 1),
    PLOT.top + PLOT.height * (1 - share),
  ]);
  byId("curve").setAttribute("d", `M${points.join(" ")}`);
  points.at(-1).forEach((value, axis) => byId("latest").setAttribute(["cx", "cy"][axis], value));
}

function record({ photos, kept, mended, deleted, drawn }) {
  const where = photos === 1 ? "On a photo" : `On the last ${photos} photos`;
  const wrong = deleted ? counted(deleted, "false box", "false boxes") : "no false box";
  return `${where} that it had not seen, it got ${kept} of ${counted(kept + mended + drawn, "object")} right, with ${wrong}.`;
}

let shownDoubts = "";

export function showDoubts({ doubts, labels }, open) {
  const wanted = JSON.stringify([doubts.map(({ strength, ...rest }) => rest), labels.map(({ name }) => name)]);
  if (wanted === shownDoubts || byId("doubts").matches(":hover")) return;
  shownDoubts = wanted;
  const nameOf = (label) => labels.find(({ id }) => id === label)?.name;
  const item = (doubt) => {
    const question = {
      unseen: `Is this “${nameOf(doubt.label)}”?`,
      mislabelled: `“${nameOf(doubt.other)}”, not “${nameOf(doubt.label)}”?`,
      missing: `A missed “${nameOf(doubt.label)}”?`,
    }[doubt.kind];
    const colour = colourAt(labels.findIndex(({ id }) => id === doubt.label));
    return element("li", {}, element("button", { onclick: () => open(doubt) }, closeUp(doubt, colour), question));
  };
  byId("doubts-card").hidden = !doubts.length;
  byId("doubts").replaceChildren(...doubts.map(item));
}

function closeUp({ photo, size: [width, height], box, kind }, colour) {
  const side = 1.4 * Math.max(box[2] - box[0], box[3] - box[1]);
  const corner = [(box[0] + box[2] - side) / 2, (box[1] + box[3] - side) / 2];
  const picture = styled(element("img", { src: pictureOf({ id: photo }), alt: "" }), {
    left: percent(-corner[0] / side),
    top: percent(-corner[1] / side),
    width: percent(width / side),
    height: percent(height / side),
  });
  const mark = outline(box.map((edge, at) => edge - corner[at % 2]), { width: side, height: side }, "", colour);
  mark.classList.toggle("suggested", kind === "missing");
  return element("span", { className: "close-up" }, picture, mark);
}
