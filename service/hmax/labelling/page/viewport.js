// Where the photo lies in the stage: zoom and pan.

import { byId, styled } from "../page/dom.js";

const MARGIN = 14; // around a fitted photo, so that a drag can start outside it
const MOST_SCALE = 24;

const [stage, frame] = [byId("stage"), byId("frame")];
let size = { width: 1, height: 1 };
let [zoom, left, top] = [1, 0, 0];

export const viewport = {
  scale: 1, // of the screen's pixels to the photo's
  onChange: () => {},

  fit(photo = size) {
    [size, zoom] = [photo, 1];
    lay();
  },

  /** The photo's pixel under a point of the window. */
  pointAt([x, y]) {
    const corner = stage.getBoundingClientRect();
    return [(x - corner.left - left) / this.scale, (y - corner.top - top) / this.scale];
  },

  pan(across, down) {
    [left, top] = [left + across, top + down];
    lay();
  },

  /** What lies under the window's point `at` stays there. */
  zoomBy(factor, at) {
    const corner = stage.getBoundingClientRect();
    at ??= [corner.left + corner.width / 2, corner.top + corner.height / 2];
    const [x, y] = this.pointAt(at);
    zoom = Math.max(Math.min(zoom * factor, Math.max(MOST_SCALE / fitted(), 2)), 1);
    [left, top] = [at[0] - corner.left - x * zoom * fitted(), at[1] - corner.top - y * zoom * fitted()];
    lay();
  },
};

const fitted = () =>
  Math.min((stage.clientWidth - 2 * MARGIN) / size.width, (stage.clientHeight - 2 * MARGIN) / size.height);

function bounded(start, length, room) {
  if (length <= room - 2 * MARGIN + 1) return (room - length) / 2;
  return Math.min(Math.max(start, room - length - 3 * MARGIN), 3 * MARGIN);
}

function lay() {
  viewport.scale = zoom * fitted();
  const [width, height] = [size.width * viewport.scale, size.height * viewport.scale];
  [left, top] = [bounded(left, width, stage.clientWidth), bounded(top, height, stage.clientHeight)];
  styled(frame, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  viewport.onChange();
}

new ResizeObserver(lay).observe(stage);
