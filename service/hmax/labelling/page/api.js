// The routes that the page calls.

import { address, ask } from "../page/http.js";

export const listPhotos = () => ask("api/photos");
export const status = (token = "") => ask("api/status", { query: { token } });
export const next = (after, inOrder) => ask("api/next", { query: { after, in_order: inOrder } });
export const view = (id) => ask(`api/photos/${encodeURIComponent(id)}`);
export const suggestions = (id) => ask(`api/photos/${id}/suggestions`);
export const save = (id, json) => ask(`api/photos/${id}`, { method: "PUT", json });
export const addLabel = (name) => ask("api/labels", { json: { name } });
export const renameLabel = (id, name) => ask(`api/labels/${id}`, { method: "PUT", json: { name } });
export const removeLabel = (id) => ask(`api/labels/${id}`, { method: "DELETE" });
export const finish = (name, replace) => ask("api/finish", { json: { name, replace } });

export const pictureOf = ({ id, stamp = "" }, size = "screen") =>
  address(`api/photos/${id}/picture`, { size, stamp }).href;
