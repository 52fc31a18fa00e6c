/** The store of the run on screen, and the event stream that fills it. */
/** @import { Run, StoredEvent } from "./types" */
import { useEffect, useRef, useSyncExternalStore } from "react";
import { apiUrl } from "../api.js";
import { useStableCallback } from "../hooks.js";
import { parseExactly } from "../json.js";
import { emptyRun, fold } from "./fold.js";

const STALL_MS = 4000;
const TICK_MS = 1000;

// The run on screen lives outside React, so that an event redraws only the nodes that it changed, once a frame.
let run = emptyRun();
/** @type {StoredEvent[]} */
let journal = []; // its journal so far
/** @type {Run | null} */
let replay = null; // the run at an earlier moment, which is shown in its place
let frames = 0;
let isFramePending = false;
const listeners = new Set();

function scheduleRender() {
  if (isFramePending) return;
  isFramePending = true;
  requestAnimationFrame(() => {
    isFramePending = false;
    frames += 1;
    for (const listener of listeners) listener();
  });
}

function subscribe(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/**
 * Selects a part of the run. `select` must return the same value while nothing that it reads changes.
 * @template T
 * @param {(run: Run) => T} select
 */
export function useRunSelector(select) {
  const read = () => select(replay ?? run);
  return useSyncExternalStore(subscribe, read, read);
}

/** The whole run. The component renders again after every change. */
export function useRun() {
  useRunSelector(() => frames);
  return replay ?? run;
}

const VISIBLE_EVENT_TYPES = /^(workflow_|node_|interrupt|decision|model_call|tool_call|handoff)/;

/** The events at which a replay can stop. */
export const replayEvents = () => journal.filter((event) => VISIBLE_EVENT_TYPES.test(event.type));

/** Shows the run as it was after the event `seq`. Null returns to the present. */
export function scrubTo(seq) {
  if (seq === null || !replay || seq < replay.seq) replay = seq && { ...emptyRun(run.id), isReplay: true };
  for (const event of replay ? journal.slice(replay.seq, seq) : []) fold(replay, event);
  scheduleRender();
}

function reset(id) {
  [run, journal, replay] = [emptyRun(id), [], null];
  scheduleRender();
}

/** Notes what the journal cannot say: the run is queued or replaced, and so not to be resumed. */
export function useTakenUp(id, isTakenUp) {
  useEffect(() => {
    if (run.id === id) run.isTakenUp = isTakenUp;
    scheduleRender();
  }, [id, isTakenUp]);
}

/**
 * Streams the events of run `id` into the store, and calls `onStreamEnd` when the run ends or pauses.
 *
 * A browser has only six connections to a host, so a paused run's stream is closed until `seq` shows new events.
 */
export function useRunStream(id, seq, onStreamEnd) {
  const source = useRef(null);
  const retry = useRef(0);
  const reportStreamEnd = useStableCallback(() => onStreamEnd());
  const latestSeq = useStableCallback(() => seq);
  const connect = useStableCallback(() => {
    if (source.current || run.id !== id) return;
    const before = run.seq;
    source.current = new EventSource(apiUrl(`/api/runs/${id}/events?after=${run.seq}`));
    source.current.addEventListener("message", ({ data }) => {
      const event = parseExactly(data);
      if (event.seq) journal.push(event);
      fold(run, event);
      scheduleRender();
    });
    source.current.addEventListener("error", () => {
      source.current.close();
      source.current = null;
      if (run.seq > before) reportStreamEnd();
      if (run.status === "running" || run.seq < latestSeq())
        retry.current = setTimeout(connect, run.seq > before ? 0 : 1000);
    });
  });

  useEffect(() => {
    reset(id);
    connect();
    return () => {
      source.current?.close();
      source.current = null;
      clearTimeout(retry.current);
      reset();
    };
  }, [id, connect]);

  useEffect(() => {
    if (seq > run.seq) connect();
  }, [seq, connect]);

  // Clocks move while a run works, even without events.
  useEffect(() => {
    const ticking = setInterval(() => run.status === "running" && scheduleRender(), TICK_MS);
    return () => clearInterval(ticking);
  }, []);

  // A stream can die without an error. It has, if it stays silent behind what the server is known to have.
  useEffect(() => {
    let stuckAt = null;
    const watch = setInterval(() => {
      if (run.seq === stuckAt) {
        source.current?.close();
        source.current = null;
        connect();
      }
      stuckAt = run.seq < latestSeq() ? run.seq : null;
    }, STALL_MS);
    return () => clearInterval(watch);
  }, [connect, latestSeq]);
}
