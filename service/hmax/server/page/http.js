// Calls to the server. Addresses are relative, so that a page works under a proxy's prefix.

let key = "";

export const setKey = (value) => (key = value.trim());
export const hasKey = () => Boolean(key);

/** Its status is 0 if the server gave no answer. */
export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export const address = (route, query) =>
  new URL(query ? `${route}?${new URLSearchParams(query)}` : route, document.baseURI);

// A header holds bytes, so a key that is not ASCII goes as its UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

export function send(route, { query, json, body, method, signal } = {}) {
  const headers = key ? { Authorization: `Bearer ${asBytes(key)}` } : {};
  if (json) [body, headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  method ??= body ? "POST" : "GET";
  return fetch(address(route, query), { method, body, headers, signal }).catch((error) => {
    throw signal?.aborted ? error : new Refusal("The server cannot be reached.");
  });
}

/** As `send`, but any answer other than a success is a `Refusal`. */
export async function call(route, options) {
  const response = await send(route, options);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(problem.detail ?? `The server answered ${response.status}.`, response.status);
}

export const ask = async (route, options) => (await call(route, options)).json();
