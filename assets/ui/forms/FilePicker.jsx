/** Uploading files, by a button or by dropping them on the page. */
import { useEffect, useRef, useState } from "react";
import { useStableCallback } from "../hooks.js";
import { createStore } from "../store.js";

const TABLE = /\.(csv|tsv|txt|jsonl|ndjson|xlsx|xlsm|xls)$/i;

/** Reads a file as base64, so that the server decides its encoding. */
function read(file, limit, take) {
  const reader = new FileReader();
  reader.addEventListener("load", () => take(file.name, String(reader.result).split(",")[1] ?? ""));
  reader.readAsDataURL(file.slice(0, limit + 1)); // one byte too many is enough to be refused
}

/** A button that opens the file dialog. */
export function FilePicker({ limit, onPick, children }) {
  const input = useRef(null);
  const pick = ({ target }) => {
    for (const file of target.files) read(file, limit, onPick);
    target.value = "";
  };
  return (
    <>
      <button type="button" className="button" onClick={() => input.current.click()}>
        {children}
      </button>
      <input ref={input} type="file" hidden onChange={pick} />
    </>
  );
}

const tableDrop = createStore({ onFile: null, hint: "" });

/** Hands the tables that are dropped on this page to `onFile`, as they are. */
export function useTableDrop(onFile, hint) {
  const stable = useStableCallback(onFile);
  useEffect(() => {
    tableDrop.set({ onFile: stable, hint });
    return () => tableDrop.set({ onFile: null, hint: "" });
  }, [stable, hint]);
}

/** Accepts flow files and tables that are dropped anywhere on the page. */
export function DropZone({ limit, onFlow, onTable }) {
  const [depth, setDepth] = useState(0); // entering a child comes before leaving its parent
  const handle = useStableCallback((event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (document.querySelector("dialog[open] .file-field")) return; // it was meant for that field, and is no flow
    setDepth((old) => ({ dragenter: old + 1, dragleave: Math.max(old - 1, 0), dragover: old, drop: 0 })[event.type]);
    const { onFile } = tableDrop.get();
    for (const file of event.type === "drop" ? event.dataTransfer.files : []) {
      if (onFile) onFile(file);
      else read(file, limit, onTable && TABLE.test(file.name) ? onTable : onFlow);
    }
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["dragenter", "dragleave", "dragover", "drop"])
      document.addEventListener(type, handle, { signal: listening.signal });
    return () => listening.abort();
  }, [handle]);
  if (!depth) return null;
  return (
    <div className="drop-zone">
      <strong>
        {tableDrop.get().hint || `Drop a flow file to import it${onTable ? ", or a table to run over" : ""}`}
      </strong>
    </div>
  );
}
