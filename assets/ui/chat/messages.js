import { paramOf, replaceParams } from "../address.js";
import { afterEdits } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { randomName } from "../editor/identity.js";
import { request } from "../editor/request.js";
import { createStore, session } from "../store.js";

export const NEW = "new"; // in the address, until a conversation's first message

const UNREACHABLE = "Wayline cannot be reached. Your message is kept: send it again when Wayline is back.";
const UNSAVED = "The message was not sent, since the flow's last edits are not saved.";

const stores = new Map();
let queue = Promise.resolve(); // messages go in the order in which they were written

const joined = (texts) => texts.filter(Boolean).join("\n");

/**
 * What this tab has written to a flow. A message is in the `text` of the box, or else among the `sent`, where it gets
 * its `run` once the server has it. Any other way, even by a reload, it goes back into the box.
 */
export function messagesTo(flow) {
  if (!stores.has(flow)) {
    const store = createStore({ text: "", last: null, ...session.read(`chat ${flow}`), sent: [], error: "" });
    store.subscribe(() => {
      const { text, last, sent } = store.get();
      session.write(`chat ${flow}`, { text: joined([...sent.map((one) => !one.run && one.text), text]), last });
    });
    stores.set(flow, store);
  }
  return stores.get(flow);
}

/** Sends what is in the box to the conversation that the address names, and then calls `onSent`. */
export function send(flow, rehearse, onSent) {
  const store = messagesTo(flow);
  const { text, last, sent } = store.get();
  if ([NEW, ""].includes(paramOf("chat"))) replaceParams({ chat: randomName() });
  const conversation = paramOf("chat");
  // One that got no answer may have arrived. Under the same key, it is not run twice.
  const isRepeat =
    last?.text === text && last.conversation === conversation && !sent.some(({ key }) => key === last.key);
  const message = { key: isRepeat ? last.key : randomName(), conversation, text, rehearse };
  store.set({ text: "", error: "", last: message, sent: [...sent, message] });
  const version = new Promise((resolve) => afterEdits(resolve, { keeps: true, otherwise: () => resolve(null) }));
  queue = queue.then(async () => {
    const answer = await deliver(flow, message, await version);
    const now = store.get();
    if (answer.value) {
      const sent = now.sent.map((one) => (one === message ? { ...one, run: answer.value } : one));
      store.set({ sent, last: now.last === message ? null : now.last });
      onSent();
    } else {
      const sent = now.sent.filter((one) => one !== message);
      store.set({ sent, text: joined([text, now.text]), error: answer.refusal });
    }
  });
}

async function deliver(flow, message, version) {
  if (!version) return { refusal: draft.get().isOffline ? UNREACHABLE : UNSAVED };
  return (await request(flow, "chat", { ...message, version })) ?? { refusal: UNREACHABLE };
}
