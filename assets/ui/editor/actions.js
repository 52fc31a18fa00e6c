import { keysIn, select, selection } from "../canvas/selection.js";
import { notify } from "../Notice.jsx";
import { draft, here, isHere } from "./draft.js";
import { randomName } from "./identity.js";
import { enqueue, outbox, startDelivery } from "./outbox.js";
import { discard, flushTexts, settleText, texts, textsIn } from "./texts.js";

const DONE = {
  restore: "Restored, with the tests as they are now. Undo brings the draft back.",
  "add test": "Saved as a test.",
};
const COPIES = ["paste", "duplicate", "group"]; // only the server knows what these add

const waiters = new Map(); // by the edit that each waits for, which is the last one before it

export const newKey = () => `~${randomName()}`;

/** Makes an edit to the open flow. */
export function post(action, content = {}, more = {}) {
  flushTexts();
  return enqueue({ ...here(), action, content, ...more });
}

/** Makes an edit to a flow's file as a whole, from any page. */
export function postTo(flow, action, content) {
  return flow === draft.get().flow ? post(action, content) : enqueue({ flow, trail: "", action, content });
}

/** Makes an edit on the canvas. What it adds is selected at once, so that the next keys are for that. */
export function edit(change) {
  const key = { add: newKey(), note: `note-${randomName()}` }[change.op];
  const more = change.op === "add" ? { key } : { address: change.gesture };
  post("change", change.op === "note" ? { ...change, id: key } : change, more);
  if (key || change.op === "move") select([key ?? change.id]);
  else if (change.op === "delete") select(selection.get().keys.filter((other) => !change.nodes?.includes(other)));
  else if (COPIES.includes(change.op)) select([], { isUntouched: true });
}

/**
 * Calls `action` once every edit so far is saved, with the version that is then on screen. With `keeps`, that version
 * is first put into the flow's history, so that the action can name it whatever is edited next. If an edit cannot be
 * saved, `otherwise` is called instead.
 */
export function afterEdits(action, { keeps = false, otherwise } = {}) {
  flushTexts();
  if (draft.get().isOffline) return giveUp({ otherwise });
  const last = keeps ? post("keep") : outbox.get().edits.at(-1);
  if (!last) return action(draft.get().view.version);
  waiters.set(last, [...(waiters.get(last) ?? []), { action, otherwise }]);
}

function giveUp({ otherwise }) {
  if (otherwise) otherwise();
  else notify("Wayline cannot be reached, so that was not done. Try again once your edits are saved.", true);
}

/** Edits outlast a lost connection, but actions do not: nothing is published or run long after it was asked for. */
function stall() {
  for (const waiter of [...waiters.values()].flat()) giveUp(waiter);
  waiters.clear();
  outbox.set({ edits: outbox.get().edits.filter(({ action }) => action !== "keep") });
}

/** Sends what is left from before a reload, and all that follows. Returns the function that stops listening. */
export function startSaving() {
  startDelivery({ complete, settle, stall });
  flushTexts();
  const leave = (event) => {
    if (
      outbox.get().edits.length + textsIn("held", "typing").length > 1 ||
      (outbox.get().edits.length && draft.get().isOffline)
    )
      event.preventDefault(); // only one request can be left to the browser
    flushTexts();
  };
  addEventListener("beforeunload", leave);
  return () => removeEventListener("beforeunload", leave);
}

const kept = new WeakMap(); // the version that a "keep" names, which must be the same each time that it is sent

function complete(sent) {
  if (sent.action !== "keep") return { ...sent, was: texts.get()[sent.address]?.was };
  if (!kept.has(sent)) kept.set(sent, isHere(sent) ? draft.get().view.version : 0);
  return { ...sent, content: { version: kept.get(sent) } };
}

function settle(sent, answer) {
  const { refusal, warning, view, added } = answer;
  if (view && isHere(sent)) {
    draft.set({ view });
    if (!refusal && sent.action !== "field") keepSelection(view.picture, COPIES.includes(sent.content.op) ? added : []);
  }
  const isText = sent.address in texts.get();
  const isTakenBack = refusal && (!isText || ["switch", "choice"].includes(sent.content.control));
  if (isText && isTakenBack) discard(sent.address);
  else if (isText) settleText(sent, answer);
  if (refusal && sent.action === "keep") waiters.size && notify(refusal, true);
  else if (refusal && waiters.size)
    notify(`That was not done, since an edit before it was not saved. ${refusal}`, true);
  else if (isTakenBack) notify(`Not saved. ${refusal}`, true);
  else if (warning || DONE[sent.action]) notify(warning ?? DONE[sent.action], Boolean(warning));

  if (refusal || !isHere(sent)) {
    for (const { otherwise } of [...waiters.values()].flat()) otherwise?.();
    waiters.clear();
  }
  for (const [last, actions] of waiters) {
    if (last.number > sent.number || last.sender !== sent.sender) continue;
    waiters.delete(last);
    for (const { action } of actions) action(kept.get(sent) ?? view.version);
  }
}

/** What this tab has removed is no longer selected. What it has pasted is, unless something else has been since. */
function keepSelection(picture, added) {
  const { keys, isUntouched } = selection.get();
  if (added.length && isUntouched) return select(added);
  const existing = new Set([...keysIn(picture), ...outbox.get().edits.map(({ key, content }) => key ?? content.id)]);
  if (!keys.every((key) => existing.has(key))) select(keys.filter((key) => existing.has(key)));
}
