import { cardWith, keysIn, select, selection } from "../canvas/selection.js";
import { notify, replaceNotice } from "../Notice.jsx";
import { draft, here, isHere } from "./draft.js";
import { randomName } from "./identity.js";
import { enqueue, outbox, startDelivery } from "./outbox.js";
import { discard, flushTexts, rebaseTexts, refusedIn, settleText, texts, textsIn } from "./texts.js";

const DONE = {
  restore: "Restored, with the tests as they are now. Undo brings the draft back.",
  "add test": "Saved as a test.",
};
const COPIES = ["paste", "duplicate", "group"]; // only the server knows what these add
const STEPS = ["undo", "redo"];
const NOT_DRAWN = [...COPIES, ...STEPS, "restore", "update", "skill"]; // so offline, one would edit on blindly
const OVERDUE_MS = 2000;
const LOST_MS = 5000; // a browser may hide a lost connection, by sending the request again
const UNREACHABLE = "Wayline cannot be reached, so that was not done. Try again once your edits are saved.";
const BACK = "Wayline is back. What was not done can be tried again.";

const waiters = new Map(); // by the edit that each waits for, which is the last one before it

export const newKey = () => `~${randomName()}`;

/** Makes an edit to the open flow. Gives null if it cannot be made now. */
export function post(action, content = {}, more = {}) {
  flushTexts();
  if (!draft.get().isOffline || !NOT_DRAWN.includes(content.op ?? action))
    return enqueue({ ...here(), action, content, seen: draft.get().view.version, ...more });
  notify(UNREACHABLE, true);
  return null;
}

/** Makes an edit to a flow's file as a whole, from any page. */
export function postTo(flow, action, content) {
  return flow === draft.get().flow ? post(action, content) : enqueue({ flow, trail: "", action, content });
}

/** Makes an edit on the canvas. What it adds is selected at once, so that the next keys are for that. */
export function edit(change) {
  const kind = kindAddedBy(change);
  const key = kind ? newKey() : change.op === "note" && `note-${randomName()}`;
  const more = kind ? { key, kind } : { address: change.gesture };
  if (!post("change", change.op === "note" ? { ...change, id: key } : change, more)) return;
  if (COPIES.includes(change.op)) select(key ? [key] : [], { isUntouched: true });
  else if (key || change.op === "move") select([key || change.id]);
  else if (change.op === "delete") select(selection.get().keys.filter((other) => !change.nodes?.includes(other)));
}

/** The kind of the node that a change adds, if it adds just one. */
function kindAddedBy({ op, kind, nodes, text }) {
  if (op === "group") return "flow";
  if (op === "paste") return kindIn(text);
  if (op !== "duplicate" || nodes.length > 1) return kind;
  const card = cardWith(draft.get().view.picture, "key", nodes[0]);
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
 * Calls `action` once all that is on screen is saved, with the version that it then has. With `keeps`, that version is
 * first put into the flow's history, so that the action can name it whatever is edited next. If an edit or a text is
 * not saved, `otherwise` is called instead.
 */
export function afterEdits(action, options = {}) {
  flushTexts();
  const [refused] = refusedIn(draft.get().flow);
  if (!refused) return afterAnswers(action, options);
  notify(`That was not done, since a text is not saved (${refused[1].label}). Mend it or discard it first.`, true);
  options.otherwise?.();
}

/** As `afterEdits`, for an action that a text which was refused earlier does not hold up. */
export function afterAnswers(action, { keeps = false, otherwise } = {}) {
  flushTexts();
  if (draft.get().isOffline) return giveUp({ otherwise });
  const last = keeps ? post("keep") : outbox.get().edits.at(-1);
  if (!last) return action(draft.get().view.version);
  waiters.set(last, [...(waiters.get(last) ?? []), { action, otherwise }]);
}

function giveUp({ otherwise }) {
  if (otherwise) otherwise();
  else notify(UNREACHABLE, true);
}

/** Edits outlast a lost connection, but actions do not: nothing is published or run long after it was asked for. */
function stall() {
  for (const waiter of [...waiters.values()].flat()) giveUp(waiter);
  waiters.clear();
  dropSteps(outbox.get().edits.slice(1)); // the first may have arrived
  outbox.set({ edits: outbox.get().edits.filter(({ action }) => action !== "keep") });
}

/** Nor does an undo outlast it, since whoever sees nothing happen presses it again. */
function dropSteps(unsent) {
  const steps = unsent.filter(({ action }) => STEPS.includes(action));
  if (!steps.length) return;
  notify("The connection was lost, so your undo or redo was not done.", true);
  outbox.set({ edits: outbox.get().edits.filter((edit) => !steps.includes(edit)) });
  for (const step of steps) {
    for (const waiter of waiters.get(step) ?? []) giveUp(waiter);
    waiters.delete(step);
  }
}

/** Sends what is left from before a reload, and all that follows. Returns the function that stops listening. */
export function startSaving() {
  startDelivery({ complete, settle, stall });
  flushTexts();
  const leave = (event) => {
    if (wouldLoseWork()) event.preventDefault();
    flushTexts();
  };
  addEventListener("beforeunload", leave);
  const unsubscribe = draft.subscribe(() => draft.get().isOffline || replaceNotice(UNREACHABLE, BACK));
  return () => {
    removeEventListener("beforeunload", leave);
    unsubscribe();
  };
}

/** One request can be left to the browser when the tab closes, if the line works. */
function wouldLoseWork() {
  const { edits } = outbox.get();
  const isLineBad = draft.get().isOffline || edits.some(({ madeAt }) => Date.now() - madeAt > OVERDUE_MS);
  return textsIn("refused").length > 0 || edits.length + textsIn("held", "typing").length > (isLineBad ? 0 : 1);
}

const kept = new WeakMap(); // the version that a "keep" names, which must be the same each time that it is sent
let sentAt = 0;

function complete(sent) {
  sentAt = Date.now();
  if (sent.action !== "keep") return { ...sent, was: texts.get()[sent.address]?.was };
  if (!kept.has(sent)) kept.set(sent, isHere(sent) ? draft.get().view.version : 0);
  return { ...sent, content: { version: kept.get(sent) } };
}

function settle(sent, answer) {
  const { refusal, warning, view, added } = answer;
  if (view && isHere(sent)) {
    const before = draft.get().view;
    draft.set({ view });
    if (!refusal && view.version === before.version + 1) rebaseTexts(sent, before, view);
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

  if (Date.now() - sentAt > LOST_MS) dropSteps(outbox.get().edits);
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
