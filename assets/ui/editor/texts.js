import { useEffect } from "react";
import { selection } from "../canvas/selection.js";
import { useStable } from "../hooks.js";
import { createStore, session } from "../store.js";
import { draft, here, isHere } from "./draft.js";
import { enqueue, outbox } from "./outbox.js";
import { rebased, rebaseFocusedBox, storedText } from "./rebase.js";

const TYPING_PAUSE_MS = 200;

/**
 * What has been typed into fields and notes, by address. Each has its `edit`, the stored text that it `was` typed over,
 * and a `state`: "held" until it is finished, "typing" until a pause, then "sent", and "saved" or "refused".
 */
export const texts = createStore(session.read("texts") ?? {});
texts.subscribe(() => session.write("texts", Object.fromEntries(textsIn("held", "typing", "sent", "refused"))));

let pause = 0;

export const textsIn = (...states) => Object.entries(texts.get()).filter(([, text]) => states.includes(text?.state));
export const refusedIn = (flow) => textsIn("refused").filter(([, { edit }]) => edit.flow === flow);
export const discard = (address) => texts.set({ [address]: undefined });
const update = (address, changes) => texts.set({ [address]: { ...texts.get()[address], ...changes } });

function send(address) {
  update(address, { state: "sent" });
  enqueue({ ...texts.get()[address].edit, address });
}

/** Sends all that is typed, so that whatever comes next comes after it. */
export function flushTexts(states = ["held", "typing"]) {
  for (const [address] of textsIn(...states)) send(address);
}

/** Takes in the server's answer to a text's edit. */
export function settleText({ address, content }, { refusal, is_conflict: isConflict, text }) {
  if (!texts.get()[address]) return;
  if (!refusal) update(address, { was: text ?? content.text });
  const isLatest = texts.get()[address].state === "sent" && !outbox.get().edits.some((e) => e.address === address);
  if (isLatest) update(address, { state: refusal ? "refused" : "saved", refusal, isConflict });
}

/** An undo or a rename in this tab can change a text under what has been typed since. That is no conflict. */
export function rebaseTexts(sent, before, after) {
  for (const [address, { was, edit }] of textsIn("held", "typing", "sent")) {
    if (address === sent.address || !isHere(edit) || storedText(before, edit) !== was) continue;
    const now = storedText(after, edit);
    if (now === undefined || now === was) continue;
    const rebase = (old) => ({ ...old, content: { ...old.content, text: rebased(old.content, was, now) } });
    rebaseFocusedBox(edit.content.text, rebased(edit.content, was, now));
    update(address, { was: now, edit: rebase(edit) });
    outbox.set({ edits: outbox.get().edits.map((queued) => (queued.address === address ? rebase(queued) : queued)) });
  }
}

/**
 * The text of one field or note. `saved` is what the draft has, or null if the field itself is not saved yet. `toEdit`
 * gives the action and content that save a text, and `label` names the field in the list of what is not saved.
 */
export function useText(place, saved, label, toEdit) {
  const address = `${draft.use(({ flow, view }) => `${flow} ${view?.trail}`)} ${place}`;
  // Once it is saved, the text stays as it was typed, until something else changes the field.
  const own = ({ [address]: text }) => (text && (text.state !== "saved" || text.was === saved) ? text : undefined);
  const typed = texts.use(own);
  const change = (state, text, options) => {
    const { was = saved, refusal } = own(texts.get()) ?? {};
    texts.set({ [address]: { state, was, refusal, label, edit: { ...here(), ...toEdit(text, options) } } });
    selection.set({ isUntouched: false });
  };
  const finish = useStable(() => ["held", "typing"].includes(texts.get()[address]?.state) && send(address));
  useEffect(() => finish, [finish]);
  return {
    text: typed?.edit.content.text ?? saved ?? "",
    isTouched: Boolean(typed),
    refusal: typed?.refusal,
    isConflict: typed?.state === "refused" && typed.isConflict,
    finish,
    hold: (text) => change("held", text),
    type(text) {
      change("typing", text);
      clearTimeout(pause);
      pause = setTimeout(() => flushTexts(["typing"]), TYPING_PAUSE_MS);
    },
    choose(text, options) {
      flushTexts();
      change("typing", text, options);
      send(address);
    },
    overwrite() {
      update(address, { was: saved });
      send(address);
    },
    discard: () => discard(address),
  };
}
