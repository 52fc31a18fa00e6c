import { createStore, session } from "../store.js";
import { draft } from "./draft.js";
import { sender, tab } from "./identity.js";
import { request } from "./request.js";

const RETRY_MS = 1000;

/**
 * The edits that the server has not answered yet, in order. They are sent one at a time, each until it is answered, and
 * are kept in the tab's storage. So neither a lost connection nor a reload loses one.
 */
export const outbox = createStore({ edits: session.read("edits") ?? [] });
outbox.subscribe(() => session.write("edits", outbox.get().edits));

let count = 0;
let handlers = null;
let isSending = false;

/** An edit with an `address` replaces the last one if that has the same, and has not been sent. */
export function enqueue(edit) {
  const { edits } = outbox.get();
  const replaces = edit.address && edits.length > 1 && edits.at(-1).address === edit.address;
  count += 1;
  const numbered = { ...edit, sender, number: count, madeAt: Date.now() };
  outbox.set({ edits: [...(replaces ? edits.slice(0, -1) : edits), numbered] });
  deliver();
  return numbered;
}

/**
 * `complete` adds what is known only once the edits before it are answered. `settle` is given the answer, and `stall` is
 * called when there was none.
 */
export function startDelivery({ complete, settle, stall }) {
  handlers = { complete, settle, stall };
  deliver();
}

async function deliver() {
  if (isSending || !handlers) return;
  isSending = true;
  while (outbox.get().edits.length) {
    const [edit] = outbox.get().edits;
    const answer = await request(edit.flow, "edits", { ...handlers.complete(edit), tab });
    draft.set({ isOffline: !answer });
    if (answer) {
      outbox.set({ edits: outbox.get().edits.slice(1) });
      handlers.settle(edit, answer.value ?? answer);
    } else {
      handlers.stall();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  isSending = false;
}
