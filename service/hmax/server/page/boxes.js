// Boxes over a photo, for every page that draws them.

import { element, styled } from "./dom.js";

const PALETTE = ["#4cc9f0", "#ffb703", "#52d6a4", "#f78fb3", "#b8a1ff", "#f0e442", "#ff8a5b"];
const MOST_CAPTIONS = 300;
const BORDER = 2;

export const colourAt = (index) => PALETTE[Math.max(index, 0) % PALETTE.length];
export const percent = (share) => `${100 * share}%`;
export const area = ([left, top, right, bottom]) =>
  Math.max(right - left, 0) * Math.max(bottom - top, 0);

export const overlap = (a, b) =>
  area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);

/** Rounded down, so that a box shows at the confidence that it states. */
export const twoPlaces = (confidence) => (Math.floor(100 * confidence + 1e-9) / 100).toFixed(2);

export const place = (box, [left, top, right, bottom], { width, height }) =>
  styled(box, {
    left: percent(left / width),
    top: percent(top / height),
    width: percent((right - left) / width),
    height: percent((bottom - top) / height),
  });

/** A box with a caption, for corners in the pixels of a photo of this size. */
export function outline(corners, size, caption, colour) {
  const box = element("div", { className: "box" }, element("span", {}, caption));
  return styled(place(box, corners, size), { "--colour": colour });
}

/** Put each caption where it covers no earlier one. One with no room shows only when pointed at. */
export function placeCaptions(boxes, bounds) {
  const frame = bounds.getBoundingClientRect();
  const measured = boxes.slice(0, MOST_CAPTIONS).map((box) => ({
    box,
    at: box.getBoundingClientRect(),
    size: box.firstChild.getBoundingClientRect(),
  }));
  const taken = [];
  for (const { box, at, size } of measured) {
    const { width, height } = size;
    const spots = [at.top - height, at.bottom, at.top, at.bottom - height]
      .filter((y) => y >= frame.top - 1 && y + height <= frame.bottom + 1)
      .flatMap((y) =>
        [at.left, at.right - width]
          .map((x) => Math.max(Math.min(x, frame.right - width), frame.left))
          .filter((x) => x < at.right && x + width > at.left)
          .map((x) => [x, y, x + width, y + height]),
      );
    const free = spots.find((spot) => taken.every((other) => !overlap(spot, other)));
    const [x, y] = free ?? spots[0] ?? [at.left, at.top];
    if (free) taken.push(free);
    box.classList.toggle("captioned", Boolean(free));
    styled(box.firstChild, { left: `${x - at.left - BORDER}px`, top: `${y - at.top - BORDER}px` });
  }
}
