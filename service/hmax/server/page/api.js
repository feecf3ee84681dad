// Calls to the server. Addresses are relative, so that the page works under a proxy's prefix.

let key = "";

export const setKey = (value) => (key = value.trim());

export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

const address = (route, query) =>
  new URL(query ? `${route}?${new URLSearchParams(query)}` : route, document.baseURI);

// A header holds bytes, so a key that is not ASCII goes as its UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function call(route, { query, file, signal } = {}) {
  const headers = key ? { Authorization: `Bearer ${asBytes(key)}` } : {};
  const method = file ? "POST" : "GET";
  const response = await fetch(address(route, query), { method, body: file, headers, signal }).catch(
    (error) => {
      throw signal?.aborted ? error : new Refusal("The server cannot be reached.");
    },
  );
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(problem.detail ?? `The server answered ${response.status}.`, response.status);
}

export const listModels = async () => (await call("v1/models")).json();

/** Every detection, whatever its confidence, so that the slider needs no further request. */
export async function detect(file, model, signal) {
  return (await call("v1/detect", { query: { model, min_confidence: 0 }, file, signal })).json();
}

export async function explain(file, model, { label, box }, signal) {
  const query = { model, label, box: [box.x_min, box.y_min, box.x_max, box.y_max].join() };
  return (await call("v1/explain", { query, file, signal })).json();
}

export const preview = async (file, signal) => (await call("v1/preview", { file, signal })).blob();

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand(fileName, model, confidence) {
  const url = address("v1/detect", confidence === null ? { model } : { model, min_confidence: confidence });
  return [
    `curl --data-binary ${quoted(`@${fileName === "-" ? "./-" : fileName}`)}`,
    ...(key ? ['-H "Authorization: Bearer $HMAX_API_KEY"'] : []),
    quoted(url.href),
  ].join(" \\\n  ");
}
