import { useEffect } from "react";
import { apiUrl } from "../api.js";
import { isBusyWithText } from "../commands/registry.js";
import { useStable } from "../hooks.js";

/** Nodes are copied as the text of a flow file. The server writes it, since the canvas knows only their looks. */
export function useClipboard({ isEditable, within, chosen, edit, pointer }) {
  const handle = useStable((event) => {
    if (!isEditable || isBusyWithText(event)) return;
    if (event.type === "paste") {
      edit({ op: "paste", text: event.clipboardData.getData("text/plain"), position: pointer() });
      return;
    }
    const nodes = chosen();
    if (!nodes.length || !document.getSelection().isCollapsed) return;
    event.preventDefault();
    const written = navigator.clipboard.write([new ClipboardItem({ "text/plain": excerpt(nodes, within) })]);
    if (event.type === "cut") written.then(() => edit({ op: "delete", nodes }));
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["copy", "cut", "paste"]) document.addEventListener(type, handle, { signal: listening.signal });
    return () => listening.abort();
  }, [handle]);
}

async function excerpt(nodes, within) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ nodes, within });
  const response = await fetch(apiUrl(`/api${location.pathname}/excerpt`), { method: "POST", headers, body });
  if (!response.ok) throw new Error((await response.json()).detail);
  return new Blob([await response.text()], { type: "text/plain" });
}
