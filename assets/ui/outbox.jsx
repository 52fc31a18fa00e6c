import { useEffect, useSyncExternalStore } from "react";
import { useStable } from "./hooks.js";

const KEY = "outbox";
const RESEND_MS = 2000;

// An edit stays here, and in the tab's storage, until the server has dealt with it. So neither a connection that dies
// unnoticed nor a reload loses one. The server skips what it gets twice.
let box = null;
let place = {};
let send = () => {};
const listeners = new Set();

function opened() {
  box ??= JSON.parse(sessionStorage.getItem(KEY)) ?? { sender: String(Math.random()).slice(2), count: 0, letters: [] };
  return box;
}

function keep(changes) {
  box = { ...box, ...changes };
  try {
    sessionStorage.setItem(KEY, JSON.stringify(box));
  } catch {
    sessionStorage.removeItem(KEY); // too large to keep, and an older count would have new edits skipped
  }
  for (const listener of listeners) listener();
}

const dispatch = (letter) => send({ ...letter, is_oldest: letter === box.letters[0] });

export function post(action, content = {}) {
  const { sender, count, letters } = opened();
  const letter = { sender, number: count + 1, ...place, action, content };
  keep({ count: letter.number, letters: [...letters, letter] });
  dispatch(letter);
}

export function Outbox({ receipt, onSend }) {
  const deliver = useStable(onSend);
  useEffect(() => {
    send = deliver;
    let [oldest] = opened().letters;
    const timer = setInterval(() => {
      if (oldest && oldest === box.letters[0]) box.letters.forEach(dispatch);
      [oldest] = box.letters;
    }, RESEND_MS);
    return () => clearInterval(timer);
  }, [deliver]);
  useEffect(() => {
    const [sender, number] = receipt.split(" ");
    if (sender === opened().sender) keep({ letters: box.letters.filter((letter) => letter.number > Number(number)) });
  }, [receipt]);
  return null;
}

function subscribe(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** It also tells the outbox what is being edited. */
export function SaveStatus({ flow, within, version, isOffline }) {
  useEffect(() => {
    place = { flow, within, seen: version };
  }, [flow, within, version]);
  const waiting = useSyncExternalStore(subscribe, () => opened().letters.length);
  const offline = waiting ? `${waiting} ${waiting === 1 ? "edit waits" : "edits wait"}` : "Not connected";
  return <small className="save-status">{isOffline ? offline : waiting ? "Saving…" : "Saved"}</small>;
}

export function EditButton({ action, content, ...props }) {
  return <button type="button" {...props} onClick={() => post(action, content)} />;
}
