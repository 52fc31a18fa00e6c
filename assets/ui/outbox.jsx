import { useEffect, useSyncExternalStore } from "react";
import { useStable } from "./hooks.js";

const KEY = "outbox";
const RESEND_MS = 2000;

// An edit stays here, and in the tab's storage, until the server has dealt with it. So neither a connection that dies
// unnoticed nor a reload loses one. The server skips what it gets twice.
let edits = null;
let count = 0;
let place = {};
let send = () => {};
const sender = String(Math.random()).slice(2); // never stored, since a duplicated tab gets a copy of the storage
const listeners = new Set();

const receiptOf = (edit) => (edit ? `${edit.sender} ${edit.number}` : "");

function waiting() {
  edits ??= JSON.parse(sessionStorage.getItem(KEY)) ?? [];
  return edits;
}

function keep(next) {
  edits = next;
  try {
    sessionStorage.setItem(KEY, JSON.stringify(edits));
  } catch {
    // Too large to keep over a reload. It is still sent until it is acknowledged.
  }
  for (const listener of listeners) listener();
}

const dispatch = (edit) => send({ ...edit, after: receiptOf(edits[edits.indexOf(edit) - 1]) });

export function post(action, content = {}) {
  count += 1;
  keep([...waiting(), { sender, number: count, ...place, action, content }]);
  dispatch(edits.at(-1));
}

export function Outbox({ receipt, onSend }) {
  const deliver = useStable(onSend);
  useEffect(() => {
    send = deliver;
    let [oldest] = waiting();
    const timer = setInterval(() => {
      if (oldest && oldest === edits[0]) edits.forEach(dispatch);
      [oldest] = edits;
    }, RESEND_MS);
    return () => clearInterval(timer);
  }, [deliver]);
  useEffect(() => keep(waiting().slice(edits.findIndex((edit) => receiptOf(edit) === receipt) + 1)), [receipt]);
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
  const left = useSyncExternalStore(subscribe, () => waiting().length);
  const offline = left ? `${left} ${left === 1 ? "edit waits" : "edits wait"}` : "Not connected";
  return <small className="save-status">{isOffline ? offline : left ? "Saving…" : "Saved"}</small>;
}

export function EditButton({ action, content, ...props }) {
  return <button type="button" {...props} onClick={() => post(action, content)} />;
}
