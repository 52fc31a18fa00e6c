import { useEffect } from "react";
import { apiUrl } from "../api.js";
import { isBusyWithText } from "../commands/registry.js";
import { afterEdits } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { useStable } from "../hooks.js";
import { everyCard } from "./selection.js";

/** Nodes are copied as the text of a flow file. The server writes it, since the canvas knows only their looks. */
export function useClipboard({ isEditable, chosen, edit, pointer }) {
  const handle = useStable((event) => {
    if (!isEditable || isBusyWithText(event)) return;
    if (event.type === "paste") {
      edit({ op: "paste", text: event.clipboardData.getData("text/plain"), position: pointer() });
      return;
    }
    const nodes = chosen();
    if (!nodes.length || !document.getSelection().isCollapsed) return;
    event.preventDefault();
    const written = navigator.clipboard.write([new ClipboardItem({ "text/plain": excerpt(nodes) })]);
    if (event.type === "cut") written.then(() => edit({ op: "delete", nodes }));
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["copy", "cut", "paste"]) document.addEventListener(type, handle, { signal: listening.signal });
    return () => listening.abort();
  }, [handle]);
}

async function excerpt(keys) {
  await new Promise((resolve) => afterEdits(resolve));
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
