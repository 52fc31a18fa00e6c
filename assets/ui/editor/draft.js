import { createStore } from "../store.js";
import { tab } from "./identity.js";
import { request } from "./request.js";

const POLL_MS = 1000;
const CLOSED = { flow: "", view: null, catalog: null, layout: {}, isMissing: false };

/**
 * The open flow. `view` is the stored draft as the server last described it, and nothing else ever changes it. What
 * this tab has changed since is in the outbox.
 */
export const draft = createStore({ ...CLOSED, isOffline: false });

/** Loads a flow, or one of its sub-flows, and follows what others do to it. Returns the function that closes it. */
export function openDraft(flow, trail, isSending) {
  let isOpen = true;
  let isAsking = false;
  const ask = async () => {
    const { view, catalog } = draft.get();
    const query = new URLSearchParams({ tab, trail: view?.trail ?? trail, known: view?.version ?? 0 });
    const [answer, offered] = await Promise.all([request(flow, `view?${query}`), catalog || request(flow, "catalog")]);
    if (!isOpen) return;
    draft.set({ isOffline: !answer, isMissing: answer ? answer.status === 404 : draft.get().isMissing });
    if (!catalog && offered?.value) draft.set({ catalog: offered.value });
    // While an edit is on its way, the view comes with its answer. Any other could already hold it, or lack it.
    if (answer?.value && draft.get().view === view && !(view && isSending())) draft.set({ view: answer.value });
  };
  const poll = async () => {
    if (isAsking || (draft.get().view && (document.hidden || isSending()))) return;
    isAsking = true;
    await ask();
    isAsking = false;
  };
  draft.set({ ...CLOSED, flow });
  poll();
  const timer = setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);
  return () => {
    isOpen = false;
    clearInterval(timer);
    document.removeEventListener("visibilitychange", poll);
    draft.set(CLOSED);
  };
}

/** Whether an edit was made on what is on the canvas now. */
export const isHere = ({ flow, trail }) => flow === draft.get().flow && trail === draft.get().view?.trail;

/** Where an edit that is made now belongs. */
export function here() {
  const { flow, view, layout } = draft.get();
  const unplaced = view.picture.nodes.filter(({ key, position }) => !position && key in layout);
  return { flow, trail: view.trail, layout: Object.fromEntries(unplaced.map(({ key }) => [key, layout[key]])) };
}
