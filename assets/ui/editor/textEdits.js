/** Text that is being typed into fields and notes: debouncing, saving and conflicts. */
import { useEffect } from "react";
import { selection } from "../canvas/selection.js";
import { useStableCallback } from "../hooks.js";
import { createStore, tabStorage } from "../store.js";
import { draft, editContext, isOnCanvas } from "./draft.js";
import { enqueue, outbox } from "./outbox.js";
import { rebaseFocusedInput, rebaseText, storedText } from "./rebase.js";

const TYPING_PAUSE_MS = 200;

/**
 * The typed texts, by input id. Each has its `edit`, the stored text that it `was` typed over, and a `state`.
 *
 * That is "held" until the field is left, or "typing" until a pause; then "sent", and "saved" or "refused".
 */
export const textEdits = createStore(tabStorage.read("texts") ?? {});
textEdits.subscribe(() =>
  tabStorage.write("texts", Object.fromEntries(textEditsIn("held", "typing", "sent", "refused"))),
);

let debounce = 0;
/** For each held text of which a part is being typed, such as a name in a schema: the function that puts it in. */
const parts = new Map();

export const textEditsIn = (...states) =>
  Object.entries(textEdits.get()).filter(([, text]) => states.includes(text?.state));
export const unsavedTexts = (flow) => textEditsIn("refused").filter(([, { edit }]) => edit.flow === flow);
export const discard = (inputId) => textEdits.set({ [inputId]: undefined });
const update = (inputId, changes) => textEdits.set({ [inputId]: { ...textEdits.get()[inputId], ...changes } });

function send(inputId) {
  update(inputId, { state: "sent" });
  const commitPart = parts.get(inputId);
  if (parts.delete(inputId)) {
    const held = textEdits.get()[inputId];
    commitPart();
    if (textEdits.get()[inputId] !== held) return; // it has sent the new text
  }
  enqueue({ ...textEdits.get()[inputId].edit, inputId });
}

/** Queues all typed text now, so that the next edit comes after it. */
export function flushTexts(states = ["held", "typing"]) {
  // One at a time, since sending a part flushes the rest.
  for (let next = textEditsIn(...states)[0]; next; next = textEditsIn(...states)[0]) send(next[0]);
}

/** Records the server's response to a text edit. */
export function applyTextResponse({ inputId, content }, { refusal, is_conflict: isConflict, text }) {
  if (!textEdits.get()[inputId]) return;
  if (!refusal) update(inputId, { was: text ?? content.text });
  const isLatest = textEdits.get()[inputId].state === "sent" && !outbox.get().edits.some((e) => e.inputId === inputId);
  if (isLatest) update(inputId, { state: refusal ? "refused" : "saved", refusal, isConflict });
}

/** Merges this tab's own undo or rename into the texts that were typed since, so that it is no conflict. */
export function rebaseTexts(sent, before, after) {
  for (const [inputId, { was, edit }] of textEditsIn("held", "typing", "sent")) {
    if (inputId === sent.inputId || !isOnCanvas(edit) || storedText(before, edit) !== was) continue;
    const now = storedText(after, edit);
    if (now === undefined || now === was) continue;
    const rebase = (old) => ({ ...old, content: { ...old.content, text: rebaseText(old.content, was, now) } });
    rebaseFocusedInput(edit.content.text, rebaseText(edit.content, was, now));
    update(inputId, { was: now, edit: rebase(edit) });
    outbox.set({ edits: outbox.get().edits.map((queued) => (queued.inputId === inputId ? rebase(queued) : queued)) });
  }
}

/**
 * The text of one field or note, with the functions that change it.
 *
 * `saved` is the draft's text, or null if the field is not saved yet. `toEdit` gives the edit that saves a text, and
 * `label` names the field in the list of unsaved texts.
 */
export function useTextEdit(name, saved, label, toEdit) {
  const inputId = `${draft.use(({ flow, view }) => `${flow} ${view?.trail}`)} ${name}`;
  // Once it is saved, the text stays as it was typed, until something else changes the field.
  /** @param {Record<string, any>} all */
  const own = ({ [inputId]: text }) => (text && (text.state !== "saved" || text.was === saved) ? text : undefined);
  const typed = textEdits.use(own);
  const change = (state, text, options) => {
    const { was = saved, refusal } = own(textEdits.get()) ?? {};
    textEdits.set({ [inputId]: { state, was, refusal, label, edit: { ...editContext(), ...toEdit(text, options) } } });
    selection.set({ awaitsPasted: false });
  };
  const finish = useStableCallback(() => ["held", "typing"].includes(textEdits.get()[inputId]?.state) && send(inputId));
  useEffect(() => finish, [finish]);
  const shown = typed?.edit.content.text ?? saved ?? "";
  const holdPart = (text, commit) => {
    change("held", text);
    parts.set(inputId, commit);
  };
  return {
    text: shown,
    isTouched: Boolean(typed),
    refusal: typed?.refusal,
    isConflict: typed?.state === "refused" && typed.isConflict,
    finish,
    hold: (text) => change("held", text),
    /** Holds the text as it is, so that nobody moves the part that is being typed. `commit` then chooses the new text. */
    holdPart: (commit) => holdPart(shown, commit),
    type(text) {
      change("typing", text);
      clearTimeout(debounce);
      debounce = setTimeout(() => flushTexts(["typing"]), TYPING_PAUSE_MS);
    },
    choose(text, options) {
      const part = parts.get(inputId); // one that is still being typed goes into the new text later
      parts.delete(inputId);
      flushTexts();
      change("typing", text, options);
      send(inputId);
      if (part) holdPart(text, part);
    },
    overwrite() {
      update(inputId, { was: saved });
      send(inputId);
    },
    discard: () => discard(inputId),
  };
}

/** As `useTextEdit`, for a node's field by its name. It shares its text with any other input for that field. */
export function useFieldEdit(subject, name, label, control) {
  const stored = subject.isNew ? null : (subject.sections?.find((one) => one.name === name)?.inputs?.[0]?.text ?? "");
  const edit = useTextEdit(`${subject.key} ${name}`, stored, `${subject.id}: ${label}`, (text) => ({
    action: "field",
    content: { node: subject.key, path: [name], control, text },
  }));
  return { ...edit, stored };
}
