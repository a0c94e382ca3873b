// Requests to the server. The token is the first part of every path, as it is of this script's own.
import { pause } from "./ui.js";

const RETRY_MS = 300;

export const url = (path) => new URL(`../${path}`, import.meta.url).href;

// The server cannot be reached: it has ended, or another has taken its port.
export class Gone extends Error {}

async function ask(path, request) {
  const response = await fetch(url(`api/${path}`), request).catch(() => null);
  if (!response || response.status === 403) throw new Gone("corotrace does not answer");
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `Something went wrong (${response.status}). The terminal has the details.`);
  return answer;
}

// A browser drops its requests when the computer changes network, even those to the computer itself.
export const get = (path, tries = 3) =>
  ask(path).catch((error) => (error instanceof Gone && tries > 1 ? pause(RETRY_MS).then(() => get(path, tries - 1)) : Promise.reject(error)));
export const post = (path, body = {}) =>
  ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const setting = await get("setting");

export async function put(path, file, query) {
  if (file.size > setting.max_file_bytes) throw new Error(setting.too_large);
  return ask(`${path}?${new URLSearchParams(query)}`, { method: "PUT", body: file });
}
