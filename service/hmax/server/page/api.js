// The routes that the page calls.

import { address, ask, call, hasKey } from "./http.js";

export const SAMPLE = "page/sample.jpg";

export const listModels = () => ask("v1/models");

/** Every detection, whatever its confidence, so that the slider needs no further request. */
export const detect = (body, model, signal) =>
  ask("v1/detect", { query: { model, min_confidence: 0 }, body, signal });

export function explain(body, model, { label, box }, signal) {
  const query = { model, label, box: [box.x_min, box.y_min, box.x_max, box.y_max].join() };
  return ask("v1/explain", { query, body, signal });
}

export const preview = async (body, signal) => (await call("v1/preview", { body, signal })).blob();

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand({ name, origin }, model, confidence) {
  const url = address("v1/detect", confidence === null ? { model } : { model, min_confidence: confidence });
  return [
    origin === "sample"
      ? `curl -s ${quoted(address(SAMPLE).href)} | curl --data-binary @-`
      : `curl --data-binary ${quoted(`@${name === "-" ? "./-" : name}`)}`,
    ...(hasKey() ? ['-H "Authorization: Bearer $HMAX_API_KEY"'] : []),
    quoted(url.href),
  ].join(" \\\n  ");
}
