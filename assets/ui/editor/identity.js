import { session } from "../store.js";

export const randomName = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/** This load of the page. It is never stored, since a duplicated tab gets a copy of the storage. */
export const sender = randomName();

/** This tab, over reloads. For the same reason, it is stored only while no page is showing. */
export const tab = session.read("tab") ?? sender;
session.write("tab", null);
globalThis.addEventListener?.("pagehide", () => session.write("tab", tab));
