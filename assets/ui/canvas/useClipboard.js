import { useEffect } from "react";
import { apiUrl } from "../api.js";
import { isBusyWithText } from "../commands/registry.js";
import { afterAnswers } from "../editor/actions.js";
import { draft, here, isHere } from "../editor/draft.js";
import { useStable } from "../hooks.js";
import { notify } from "../Notice.jsx";
import { everyCard } from "./selection.js";

let copying = null; // gives the text that is on its way to the clipboard, or null if it did not get there

/** Nodes are copied as the text of a flow file. The server writes it, since the canvas knows only their looks. */
export function useClipboard({ isEditable, chosen, edit, pointer }) {
  const handle = useStable((event) => {
    if (!isEditable || isBusyWithText(event)) return;
    const place = here();
    if (event.type === "paste") {
      const position = pointer();
      const paste = (text) => text !== null && isHere(place) && edit({ op: "paste", text, position });
      if (copying) copying.then(paste);
      else paste(event.clipboardData.getData("text/plain"));
      return;
    }
    const nodes = chosen();
    if (!nodes.length || !document.getSelection().isCollapsed) return;
    event.preventDefault();
    const copied = copy(nodes).then((text) => {
      if (copying === copied) copying = null;
      if (event.type === "cut" && text !== null && isHere(place)) edit({ op: "delete", nodes });
      return text;
    });
    copying = copied;
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["copy", "cut", "paste"]) document.addEventListener(type, handle, { signal: listening.signal });
    return () => listening.abort();
  }, [handle]);
}

async function copy(keys) {
  const blob = excerpt(keys);
  try {
    // The write has to begin during the key press, before the text is known.
    await Promise.all([blob, navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })])]);
    return await (await blob).text();
  } catch {
    notify("Nothing was copied. Copying needs a connection, saved edits, and HTTPS or the studio's own machine.", true);
    return null;
  }
}

async function excerpt(keys) {
  await new Promise((resolve, otherwise) => afterAnswers(resolve, { otherwise }));
  const { picture } = draft.get().view;
  const nodes = [...everyCard(picture.nodes), ...picture.notes]
    .filter(({ key }) => keys.includes(key))
    .map(({ id }) => id);
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ nodes, within: picture.within });
  const response = await fetch(apiUrl(`/api${location.pathname}/excerpt`), { method: "POST", headers, body });
  if (!response.ok) throw new Error((await response.json()).detail);
  return new Blob([await response.text()], { type: "text/plain" });
}
