// Files from the user: chosen or dropped, alone or in folders. Each is a pair of its name and its File.
import { html } from "./ui.js";

const isHidden = (name) => name.split("/").some((part) => /^(\.|~\$|__MACOSX$|thumbs\.db$|desktop\.ini$)/i.test(part));
const { compare } = new Intl.Collator(undefined, { numeric: true });
const tidied = (pairs) => pairs.filter(([name]) => !isHidden(name)).sort(([a], [b]) => compare(a, b));

// A hidden file input, for a button to click.
export const chooser = (id, onchosen, attributes = {}) =>
  html("input", {
    id, type: "file", hidden: true, ...attributes,
    onchange: ({ target }) => {
      const pairs = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
      target.value = "";
      onchosen(tidied(pairs));
    },
  });

async function walk(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]];
  const [reader, found] = [entry.createReader(), []];
  // A folder is handed over a hundred entries at a time.
  for (let part; (part = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    found.push(...(await Promise.all(part.map(walk))));
  }
  return found.flat();
}

export async function droppedFiles({ items }) {
  const walks = [...items].filter(({ kind }) => kind === "file").map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry) : [[file.name, file]];
  });
  return tidied((await Promise.all(walks)).flat());
}
