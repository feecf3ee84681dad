// The banner over the photo. Each topic has at most one problem, and the first topic's shows.

import { byId, element } from "../page/dom.js";

const problems = { saving: null, server: null, other: null };

/** `remedies` are buttons, as {text: action}. With no message, the topic is cleared. */
export function report(topic, message, remedies = {}) {
  if (problems[topic]?.message === message) return;
  problems[topic] = message ? { message, remedies } : null;
  const shown = Object.values(problems).find(Boolean);
  const buttons = Object.entries(shown?.remedies ?? {});
  byId("problem").hidden = !shown;
  byId("error").textContent = shown?.message ?? "";
  byId("remedies").replaceChildren(...buttons.map(([text, onclick]) => element("button", { onclick }, text)));
}

/** An action whose failure is shown. */
export const reporting = (action) => async (...given) => {
  try {
    return await action(...given);
  } catch (error) {
    if (error.status === undefined) throw error;
    if (error.status) report("other", error.message, { OK: () => report("other") });
  }
};
