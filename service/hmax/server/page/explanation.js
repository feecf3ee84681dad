// The C1 orientation map, and the prototypes drawn where they matched.

import { twoPlaces } from "./boxes.js";
import { byId, element } from "./dom.js";

const NIGHT = "13 18 27";
const OUTLINE = "#fff";
const MAP_SIDE = 1800; // canvas pixels
const CLOSE_UP = { width: 960, height: 720 };
const TILE_SIDE = 160;
const MOST_PROTOTYPES = 12;

/** Draw a grid of energies into a rectangle: in each cell, a stroke along each strong edge. */
function drawEdges(pen, grid, angles, [left, top, width, height]) {
  const [across, down] = [width / grid[0].length, height / grid.length];
  pen.lineCap = "round";
  pen.lineWidth = Math.min(across, down) / 7;
  angles.forEach((angle, orientation) => {
    const [dx, dy] = [0.45 * across * Math.cos(angle), 0.45 * down * Math.sin(angle)];
    pen.strokeStyle = `hsl(${195 + (360 * angle) / Math.PI} 95% 68%)`;
    grid.forEach((cells, row) =>
      cells.forEach((energies, column) => {
        const energy = energies[orientation];
        if (energy < 12 || energy < 0.6 * Math.max(...energies)) return;
        const [x, y] = [left + (column + 0.5) * across, top + (row + 0.5) * down];
        pen.globalAlpha = Math.min(1, energy / 200);
        pen.beginPath();
        pen.moveTo(x - dx, y - dy);
        pen.lineTo(x + dx, y + dy);
        pen.stroke();
      }),
    );
  });
  pen.globalAlpha = 1;
}

const rectangle = (box) => [box.x_min, box.y_min, box.x_max - box.x_min, box.y_max - box.y_min];

function shade(pen, area, opacity) {
  pen.fillStyle = `rgb(${NIGHT} / ${opacity})`;
  pen.fillRect(...area);
}

function frame(pen, area, colour, canvasPixels) {
  pen.strokeStyle = colour;
  pen.lineWidth = canvasPixels / pen.getTransform().a;
  pen.strokeRect(...area);
}

/** Clear a canvas, and return a pen whose units are pixels of the image. */
function penFor(canvas, width, height, scale, [left, top] = [0, 0]) {
  Object.assign(canvas, { width: Math.max(width, 1), height: Math.max(height, 1) });
  const pen = canvas.getContext("2d");
  pen.setTransform(scale, 0, 0, scale, -scale * left, -scale * top);
  return pen;
}

function drawMap({ orientations, angles, cell, origin }, matches, { width, height }) {
  const scale = MAP_SIDE / Math.max(width, height);
  const pen = penFor(byId("map"), width * scale, height * scale, scale);
  shade(pen, [0, 0, width, height], 0.8);
  const [rows, columns] = [orientations.length, orientations[0]?.length];
  if (columns) drawEdges(pen, orientations, angles, [...origin, columns * cell, rows * cell]);
  for (const { box } of matches) frame(pen, rectangle(box), "#fffa", 2);
}

/** The detection and its surroundings, with every prototype or only the one in `singled`. */
function drawCloseUp({ angles }, matches, found, { width, height }, singled) {
  const boxes = [found, ...matches].map(({ box }) => box);
  const [left, top] = ["x_min", "y_min"].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = ["x_max", "y_max"].map((side) => Math.max(...boxes.map((box) => box[side])));
  const scale = 0.92 * Math.min(CLOSE_UP.width / (right - left), CLOSE_UP.height / (bottom - top));
  const corner = [
    (left + right - CLOSE_UP.width / scale) / 2,
    (top + bottom - CLOSE_UP.height / scale) / 2,
  ];
  const pen = penFor(byId("close-up"), CLOSE_UP.width, CLOSE_UP.height, scale, corner);
  pen.drawImage(byId("photo"), 0, 0, width, height);
  shade(pen, [0, 0, width, height], singled ? 0.15 : 0.35);
  const drawn = singled ? [singled] : matches;
  for (const { box } of drawn) shade(pen, rectangle(box), singled ? 0.55 : 0.3);
  for (const { box, pattern } of drawn) {
    frame(pen, rectangle(box), singled ? "#fff" : "#fff7", singled ? 4 : 1.5);
    drawEdges(pen, pattern, angles, rectangle(box));
  }
  frame(pen, rectangle(found.box), "#000", 9);
  frame(pen, rectangle(found.box), OUTLINE, 5);
}

function tile(match, angles, single) {
  const canvas = element("canvas");
  const pen = penFor(canvas, TILE_SIDE, TILE_SIDE, TILE_SIDE);
  drawEdges(pen, match.pattern, angles, [0.06, 0.06, 0.88, 0.88]);
  const added = `${match.contribution < 0 ? "" : "+"}${match.contribution.toPrecision(2)}`;
  const button = element("button", { ariaLabel: `Prototype that adds ${added}` }, canvas, added);
  button.onfocus = button.onpointerenter = button.onclick = () => single(match);
  button.onblur = button.onpointerleave = () => single(null);
  return element("li", {}, button);
}

export function showExplanation(why, found, result) {
  const matches = why.matches.slice(0, MOST_PROTOTYPES);
  const single = (match) => drawCloseUp(why, matches, found, result, match);
  drawMap(why, matches, result);
  single(null);
  byId("prototypes").replaceChildren(...matches.map((match) => tile(match, why.angles, single)));
  const confidence = twoPlaces(found.confidence);
  byId("why-title").textContent = `Why “${found.label}”, with a confidence of ${confidence}`;
  byId("why-score").textContent =
    `Its score is ${found.score.toFixed(2)}: the model's raw margin, which the figures below add to. ` +
    "The confidence is that score as a chance of being right.";
  byId("why").hidden = byId("map").hidden = false;
}

export function hideExplanation() {
  byId("why").hidden = byId("map").hidden = true;
}
