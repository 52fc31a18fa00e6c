/** The designer's own breakpoints and pins on the open flow. They are no part of the draft. */
import { useEffect } from "react";
import { afterPendingEdits } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { request } from "../editor/request.js";
import { notify } from "../Notice.jsx";
import { createStore } from "../store.js";

/** @typedef {{ key: string, type: "breakpoint" | "pin", address: string[], problem: string | null }} Mark */
/** @type {{ list: Mark[], byNode: Map<string, Mark>, isLoaded: boolean, wasUsed: boolean, pinEdits: number }} */
const NONE = { list: [], byNode: new Map(), isLoaded: false, wasUsed: false, pinEdits: 0 };

export const marks = createStore(NONE);

let queue = Promise.resolve(); // one request at a time, so that the answers come in order

const find = ({ byNode }, type, key) => byNode.get(`${type} ${key}`);

/** A node's mark of one type, if it has one. */
export const useMark = (type, key) => marks.use((state) => find(state, type, key));

export const hasMark = (type, key) => Boolean(find(marks.get(), type, key));

async function send(flow, change) {
  const response = await request(flow, "marks", change);
  if (flow !== draft.get().flow) return false;
  if (!response?.value) {
    if (change) notify(response?.refusal ?? "That was not saved, since the studio cannot be reached.", true);
    return false;
  }
  const [list, { wasUsed, pinEdits }] = [response.value, marks.get()];
  marks.set({
    list,
    byNode: new Map(list.map((mark) => [`${mark.type} ${mark.key}`, mark])),
    isLoaded: true,
    wasUsed: wasUsed || list.length > 0,
    pinEdits: pinEdits + Number(change?.type === "pin"),
  });
  return true;
}

/** Queues a change, or a function that gives it once every earlier one is answered. */
function enqueue(change) {
  const { flow } = draft.get();
  const sent = queue.then(() => send(flow, typeof change === "function" ? change() : change));
  queue = sent.then(() => {});
  return sent;
}

/** Changes the marks, once the server knows of every node. `onSaved` is called if it accepts the change. */
export const changeMarks = (change, onSaved = () => {}) =>
  afterPendingEdits(async () => (await enqueue(change)) && onSaved());

export const toggleBreakpoint = (key) =>
  changeMarks(() => ({ action: hasMark("breakpoint", key) ? "remove" : "add", type: "breakpoint", key }));

export const pinStep = (key, run, path) => changeMarks({ action: "add", type: "pin", key, run, path });

export const removeMark = (type, key) => changeMarks({ action: "remove", type, key });

/** Keeps the marks current: an edit may rename or delete their nodes, and another tab may change them. */
export function useMarksOf(flow, version) {
  useEffect(() => {
    if (!flow) return undefined;
    const listening = new AbortController();
    enqueue();
    addEventListener("focus", () => enqueue(), { signal: listening.signal });
    return () => {
      listening.abort();
      marks.set(NONE);
    };
  }, [flow]);
  useEffect(() => {
    if (version && marks.get().wasUsed) enqueue();
  }, [version]);
}
