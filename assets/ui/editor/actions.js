/** Making edits to the open flow, and running actions once they are saved. */
import { allKeys, findCard, select, selection } from "../canvas/selection.js";
import { notify, replaceNotice } from "../Notice.jsx";
import { randomId } from "./clientIds.js";
import { draft, editContext, isOnCanvas } from "./draft.js";
import { enqueue, outbox, startDelivery } from "./outbox.js";
import {
  applyTextResponse,
  discard,
  flushTexts,
  rebaseTexts,
  textEdits,
  textEditsIn,
  unsavedTexts,
} from "./textEdits.js";

const SUCCESS_MESSAGES = {
  restore: "Restored, with the tests as they are now. Undo brings the draft back.",
  "add test": "Saved as a test.",
};
const COPY_OPS = ["paste", "duplicate", "group"]; // only the server knows what these add
const UNDO_REDO = ["undo", "redo"];
const NEEDS_SERVER = [...COPY_OPS, ...UNDO_REDO, "restore", "accept", "update", "skill"]; // their result is unknown
const OVERDUE_MS = 2000;
const LOST_MS = 5000; // a browser may hide a lost connection, by sending the request again
const UNREACHABLE = "Wayline cannot be reached, so that was not done. Try again once your edits are saved.";
const RECONNECTED = "Wayline is back. What was not done can be tried again.";

const waiters = new Map(); // by the edit that each waits for, which is the last one before it
const requesters = new WeakMap(); // by edit, who is told what became of it

/** A key for a new node or row. */
export const newKey = () => `~${randomId()}`;

/** Queues an edit to the open flow. Returns null if it needs the server, and that cannot be reached. */
export function submitEdit(action, content = {}, more = {}) {
  flushTexts();
  if (!draft.get().isOffline || !NEEDS_SERVER.includes(content.op ?? action))
    return enqueue({ ...editContext(), action, content, seen: draft.get().view.version, ...more });
  notify(UNREACHABLE, true);
  return null;
}

/**
 * Makes an edit for a form that shows the refusal itself. Gives that, or "" once the edit is saved.
 * @returns {Promise<string>}
 */
export function requestEdit(action, content) {
  return new Promise((resolve) => requesters.set(submitEdit(action, content), resolve));
}

/** Queues an edit to any flow's file as a whole, from any page. */
export function submitEditTo(flow, action, content) {
  return flow === draft.get().flow ? submitEdit(action, content) : enqueue({ flow, trail: "", action, content });
}

/** Makes an edit on the canvas. What it adds is selected at once, so that the next keys are for that. */
export function edit(change) {
  const kind = kindAddedBy(change);
  const key = kind ? newKey() : change.op === "note" && `note-${randomId()}`;
  const more = kind ? { key, kind } : { inputId: change.gesture };
  if (!submitEdit("change", change.op === "note" ? { ...change, id: key } : change, more)) return;
  if (COPY_OPS.includes(change.op)) select(key ? [key] : [], { awaitsPasted: true });
  else if (key || ["move", "replace"].includes(change.op)) select([key || change.id]);
  else if (change.op === "delete") select(selection.get().keys.filter((other) => !change.nodes?.includes(other)));
}

/** The kind of the node that a change adds, if it adds just one. */
function kindAddedBy({ op, kind, nodes, text }) {
  if (op === "group") return "flow";
  if (op === "paste") return kindIn(text);
  if (op !== "duplicate" || nodes.length > 1) return kind;
  const card = findCard(draft.get().view.graph, "key", nodes[0]);
  return card?.isTerminal ? undefined : (card ?? outbox.get().edits.find(({ key }) => key === nodes[0]))?.kind;
}

function kindIn(text) {
  try {
    const pasted = JSON.parse(text);
    const { nodes = [pasted], notes = [] } = pasted;
    return nodes.length === 1 && !notes.length && typeof nodes[0].kind === "string" ? nodes[0].kind : undefined;
  } catch {
    return undefined; // the server says what is wrong with it
  }
}

/**
 * Calls `action` with the draft's version once everything on screen is saved, or else calls `onFailure`.
 *
 * With `snapshots`, that version is first put into the flow's history, so that later edits cannot replace it.
 */
export function afterSave(action, options = {}) {
  flushTexts();
  const [refused] = unsavedTexts(draft.get().flow);
  if (!refused) return afterPendingEdits(action, options);
  notify(`That was not done, since a text is not saved (${refused[1].label}). Fix it or discard it first.`, true);
  options.onFailure?.();
}

/**
 * As `afterSave`, but a text that was refused earlier does not block the action.
 * @param {(version: number) => void} action
 * @param {{ snapshots?: boolean, onFailure?: () => void }} [options]
 */
export function afterPendingEdits(action, { snapshots = false, onFailure } = {}) {
  flushTexts();
  // The server may be back before the page has noticed. A snapshot's own request finds that out.
  if (draft.get().isOffline && !snapshots) return cancelWaiter({ onFailure });
  const last = snapshots ? submitEdit("keep") : outbox.get().edits.at(-1);
  if (!last) return action(draft.get().view.version);
  waiters.set(last, [...(waiters.get(last) ?? []), { action, onFailure }]);
}

function cancelWaiter({ onFailure }) {
  if (onFailure) onFailure();
  else notify(UNREACHABLE, true);
}

/** Cancels the waiting actions, so that nothing is published or run long after it was asked for. */
function onUnreachable() {
  for (const waiter of [...waiters.values()].flat()) cancelWaiter(waiter);
  waiters.clear();
  dropUndoRedo(outbox.get().edits.slice(1)); // the first may have arrived
  outbox.set({ edits: outbox.get().edits.filter(({ action }) => action !== "keep") });
}

/** Drops unsent undos and redos, since a user who sees nothing happen presses the key again. */
function dropUndoRedo(unsent) {
  const steps = unsent.filter(({ action }) => UNDO_REDO.includes(action));
  if (!steps.length) return;
  notify("The connection was lost, so your undo or redo was not done.", true);
  outbox.set({ edits: outbox.get().edits.filter((edit) => !steps.includes(edit)) });
  for (const step of steps) {
    for (const waiter of waiters.get(step) ?? []) cancelWaiter(waiter);
    waiters.delete(step);
  }
}

/** Starts sending the outbox, including edits from before a reload. Returns the function that cleans up. */
export function startAutoSave() {
  startDelivery({ prepare, onResponse, onUnreachable });
  flushTexts();
  const leave = (event) => {
    if (wouldLoseWork()) event.preventDefault();
    flushTexts();
  };
  addEventListener("beforeunload", leave);
  const unsubscribe = draft.subscribe(() => draft.get().isOffline || replaceNotice(UNREACHABLE, RECONNECTED));
  return () => {
    removeEventListener("beforeunload", leave);
    unsubscribe();
  };
}

/** Whether closing the tab would lose an edit. Online, the browser finishes one last request. */
function wouldLoseWork() {
  const { edits } = outbox.get();
  const isConnectionBad = draft.get().isOffline || edits.some(({ madeAt }) => Date.now() - madeAt > OVERDUE_MS);
  return (
    textEditsIn("refused").length > 0 || edits.length + textEditsIn("held", "typing").length > (isConnectionBad ? 0 : 1)
  );
}

const snapshotVersions = new WeakMap(); // the version that a "keep" names, which must be the same each time that it is sent
let sentAt = 0;

/** Adds to an edit what is known only once the edits before it are saved. */
function prepare(sent) {
  sentAt = Date.now();
  if (sent.action !== "keep") return { ...sent, was: textEdits.get()[sent.inputId]?.was };
  if (!snapshotVersions.has(sent)) snapshotVersions.set(sent, isOnCanvas(sent) ? draft.get().view.version : 0);
  return { ...sent, content: { version: snapshotVersions.get(sent) } };
}

/** Applies the server's response to an edit, and runs or cancels the actions that waited for it. */
function onResponse(sent, response) {
  const { refusal, warning, view, added } = response;
  if (view && isOnCanvas(sent)) {
    const before = draft.get().view;
    draft.set({ view });
    if (!refusal && view.version === before.version + 1) rebaseTexts(sent, before, view);
    if (!refusal && sent.action !== "field")
      updateSelection(view.graph, COPY_OPS.includes(sent.content.op) ? added : []);
  }
  const isText = sent.inputId in textEdits.get();
  const isReverted = refusal && (!isText || ["switch", "choice"].includes(sent.content.control));
  if (isText && isReverted) discard(sent.inputId);
  else if (isText) applyTextResponse(sent, response);
  if (requesters.has(sent)) requesters.get(sent)(refusal ?? "");
  else if (refusal && sent.action === "keep") waiters.size && notify(refusal, true);
  else if (refusal && waiters.size)
    notify(`That was not done, since an edit before it was not saved. ${refusal}`, true);
  else if (refusal && UNDO_REDO.includes(sent.action)) notify(refusal, true);
  else if (isReverted) notify(`Not saved. ${refusal}`, true);
  else if (warning || SUCCESS_MESSAGES[sent.action]) notify(warning ?? SUCCESS_MESSAGES[sent.action], Boolean(warning));

  if (Date.now() - sentAt > LOST_MS) dropUndoRedo(outbox.get().edits);
  if (refusal || !isOnCanvas(sent)) {
    for (const { onFailure } of [...waiters.values()].flat()) onFailure?.();
    waiters.clear();
  }
  for (const [last, actions] of waiters) {
    if (last.number > sent.number || last.sender !== sent.sender) continue;
    waiters.delete(last);
    for (const { action } of actions) action(snapshotVersions.get(sent) ?? view.version);
  }
}

/** Deselects what was removed, and selects what was pasted. */
function updateSelection(graph, added) {
  const { keys, awaitsPasted } = selection.get();
  if (added.length && awaitsPasted) return select(added);
  const existing = new Set([...allKeys(graph), ...outbox.get().edits.map(({ key, content }) => key ?? content.id)]);
  if (!keys.every((key) => existing.has(key))) select(keys.filter((key) => existing.has(key)));
}
