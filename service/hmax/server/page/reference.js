// The OpenAPI document as a page, with a form to try each route.

import { byId, element } from "./dom.js";
import { ask, send, setKey } from "./http.js";

const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
const note = (text = "") => element("span", { className: "note" }, ...withCode(text));
const field = (tag, name, ...rest) => element(tag, { className: "field" }, element("code", {}, name), ...rest);

/** A schema in a few words, with a link for each named shape. */
function typeOf(schema = {}) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").pop();
    return [element("a", { href: `#${name}`, onclick: () => (byId(name).open = true) }, name)];
  }
  if (schema.anyOf) return schema.anyOf.flatMap((one) => [" or ", ...typeOf(one)]).slice(1);
  if (schema.items) return ["list of ", ...typeOf(schema.items)];
  return [schema.enum?.join(" | ") ?? schema.type ?? ""];
}

function section(id, title, summary, ...content) {
  const heading = element("summary", {}, element("code", {}, title), note(summary));
  return element("details", { id, className: "card" }, heading, ...content);
}

/** An input for each parameter, and for the image. */
function trial(method, path, { parameters = [], requestBody }) {
  const inputs = parameters.map((one) => ({ ...one, input: element("input", { type: "text", required: one.required }) }));
  const [file, answer] = [element("input", { type: "file", required: true }), element("pre", { hidden: true })];
  const onsubmit = async (event) => {
    event.preventDefault();
    const given = (place) => inputs.filter((one) => one.in === place && one.input.value);
    const values = (place) => Object.fromEntries(given(place).map(({ name, input }) => [name, input.value]));
    const route = path.slice(1).replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values("path")[name]));
    const body = requestBody && new FormData();
    body?.append("image", file.files[0]);
    setKey(byId("key").value);
    answer.hidden = false;
    try {
      const reply = await send(route, { method, query: values("query"), body });
      const isJson = reply.headers.get("content-type")?.includes("json");
      const text = isJson ? JSON.stringify(await reply.json(), null, 2) : await reply.text();
      answer.textContent = `${reply.status}\n${text}`;
    } catch (error) {
      answer.textContent = error.message;
    }
  };
  return element(
    "form",
    { onsubmit },
    ...(requestBody ? [field("label", "image", file, note(requestBody.description))] : []),
    ...inputs.map((one) => field("label", one.name, one.input, note(one.description ?? one.schema?.description))),
    element("button", { className: "primary" }, "Send"),
    answer,
  );
}

function route(path, method, operation) {
  const answers = Object.entries(operation.responses).map(([status, { description, content }]) =>
    field("p", status, element("span", {}, ...withCode(`${description} `), ...typeOf(content?.["application/json"]?.schema))),
  );
  const summary = operation.description ?? operation.summary;
  return section(operation.operationId, `${method} ${path}`, summary, trial(method, path, operation), ...answers);
}

function shape([name, { description, properties = {} }]) {
  const fields = Object.entries(properties).map(([key, schema]) =>
    field("p", key, element("span", {}, ...typeOf(schema)), note(schema.description)),
  );
  return section(name, name, description, ...fields);
}

try {
  const { paths, components } = await ask("openapi.json");
  byId("access").hidden = !components.securitySchemes;
  for (const [path, methods] of Object.entries(paths)) {
    byId("routes").append(...Object.entries(methods).map(([method, one]) => route(path, method.toUpperCase(), one)));
  }
  byId("shapes").append(...Object.entries(components.schemas).map(shape));
} catch (error) {
  byId("problem").hidden = false;
  byId("error").textContent = error.message;
}
