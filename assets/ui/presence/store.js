/** Who else has the flow open. This page is present for as long as its WebSocket is, and sends only when it moves. */
import { useEffect } from "react";
import { apiUrl } from "../api.js";
import { selection } from "../canvas/selection.js";
import { sender } from "../editor/clientIds.js";
import { draft } from "../editor/draft.js";
import { createStore } from "../store.js";

const COLOURS = ["pink", "teal", "amber", "blue", "violet", "success"];
const MAX_KEYS = 100;
const SEND_MS = 100;
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [500, 10_000];
const REFUSED = 1008;

/**
 * `others` are the other pages. `goal` is the id of the one that the canvas is to show next.
 * @typedef {{ trail: string, within: string, keys: string[] }} Place
 * @typedef {Place & { id: string, name: string | null, label: string, colour: string }} Other
 */
export const presence = createStore({ others: /** @type {Other[]} */ ([]), goal: "" });

/** Keeps this page present in a flow. */
export function usePresenceIn(flow) {
  useEffect(() => (flow ? join(flow) : undefined), [flow]);
}

/** Connects, and reconnects when the connection is lost. Returns the function that leaves. */
function join(flow) {
  /** @type {WebSocket | null} */
  let socket = null;
  let [sent, sending, retry, retryMs, wasOffline] = ["", 0, 0, FIRST_RETRY_MS, false];

  const send = () => {
    sending = 0;
    const { view } = draft.get();
    if (!view || socket?.readyState !== WebSocket.OPEN) return;
    const keys = selection.get().keys.filter((key) => !key.includes(":")); // an edge's key has colons
    const place = JSON.stringify({ trail: view.trail, within: view.graph.within, keys: keys.slice(0, MAX_KEYS) });
    if (place !== sent) socket.send(place);
    sent = place;
  };
  const sendSoon = () => {
    sending ||= setTimeout(send, SEND_MS);
  };
  const disconnect = () => {
    clearTimeout(retry);
    const old = socket;
    socket = null;
    if (old?.readyState === WebSocket.OPEN) old.close();
    presence.set({ others: [] });
  };
  const connect = () => {
    disconnect();
    const own = new WebSocket(apiUrl(`/api/editor/${flow}/presence?page=${sender}`).replace(/^http/, "ws"));
    [socket, sent] = [own, ""];
    own.onopen = () => (own === socket ? send() : own.close()); // closing it any earlier logs an error
    own.onmessage = ({ data }) => {
      if (own !== socket) return;
      retryMs = FIRST_RETRY_MS;
      presence.set({ others: withLabelsAndColours(JSON.parse(data)) });
    };
    own.onclose = ({ code }) => {
      if (own !== socket) return;
      disconnect();
      if (code !== REFUSED) retry = setTimeout(connect, retryMs);
      retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
    };
  };
  // A connection can die with neither end being told. The editor's own requests find that out, and when it is back.
  const onDraftChange = () => {
    const { isOffline } = draft.get();
    if (isOffline && !wasOffline) presence.set({ others: [] });
    if (wasOffline && !isOffline) connect();
    wasOffline = isOffline;
    sendSoon();
  };

  const subscriptions = [selection.subscribe(sendSoon), draft.subscribe(onDraftChange)];
  connect();
  return () => {
    for (const unsubscribe of subscriptions) unsubscribe();
    clearTimeout(sending);
    disconnect();
  };
}

/** Each keeps its colour while it stays, and a newcomer gets one that is free. */
function withLabelsAndColours(others) {
  const known = new Map(presence.get().others.map(({ id, colour }) => [id, colour]));
  const free = COLOURS.filter((colour) => !others.some(({ id }) => known.get(id) === colour));
  return others.map(({ name, isSelf, ...other }, position) => ({
    ...other,
    name,
    label: name === null ? "Another tab" : isSelf ? "You, in another tab" : name,
    colour: known.get(other.id) ?? free.shift() ?? COLOURS[position % COLOURS.length],
  }));
}
