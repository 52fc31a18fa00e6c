import { useEffect, useRef, useSyncExternalStore } from "react";
import { apiUrl } from "../api.js";
import { useStable } from "../hooks.js";
import { parseExactly } from "../Value.jsx";
import { emptyRun, fold } from "./fold.js";

const SILENCE_MS = 4000;
const TICK_MS = 1000;

// The run on screen lives outside React, so that an event redraws only the nodes that it changed, once a frame.
let run = emptyRun();
let stored = []; // its journal so far
let replay = null; // the run at an earlier moment, which is shown in its place
let frames = 0;
let isFramePending = false;
const listeners = new Set();

function changed() {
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

/** `select` must return the same value for as long as nothing that it reads has changed. */
export function useRunPart(select) {
  const read = () => select(replay ?? run);
  return useSyncExternalStore(subscribe, read, read);
}

export function useWholeRun() {
  useRunPart(() => frames);
  return replay ?? run;
}

const SEEN_ON_THE_CANVAS = /^(workflow_|node_|interrupt|decision|model_call|tool_call|handoff)/;

export const moments = () => stored.filter((event) => SEEN_ON_THE_CANVAS.test(event.type));

/** Null goes back to the present. */
export function scrubTo(seq) {
  if (seq === null || !replay || seq < replay.seq) replay = seq && { ...emptyRun(run.id), isReplay: true };
  for (const event of replay ? stored.slice(replay.seq, seq) : []) fold(replay, event);
  changed();
}

function reset(id) {
  [run, stored, replay] = [emptyRun(id), [], null];
  changed();
}

/**
 * Keeps the store on run `id`. A browser has only six connections to a host, so the stream is closed while the run
 * is paused, and opened again when `seq` shows that there is news.
 */
export function useRunFeed(id, seq, onMilestone) {
  const source = useRef(null);
  const retry = useRef(0);
  const milestone = useStable(() => onMilestone());
  const latestSeq = useStable(() => seq);
  const listen = useStable(() => {
    if (source.current || run.id !== id) return;
    const before = run.seq;
    source.current = new EventSource(apiUrl(`/api/runs/${id}/events?after=${run.seq}`));
    source.current.addEventListener("message", ({ data }) => {
      const event = parseExactly(data);
      if (event.seq) stored.push(event);
      fold(run, event);
      changed();
    });
    source.current.addEventListener("error", () => {
      source.current.close();
      source.current = null;
      if (run.seq > before) milestone();
      if (run.status === "running" || run.seq < latestSeq())
        retry.current = setTimeout(listen, run.seq > before ? 0 : 1000);
    });
  });

  useEffect(() => {
    reset(id);
    listen();
    return () => {
      source.current?.close();
      source.current = null;
      clearTimeout(retry.current);
      reset();
    };
  }, [id, listen]);

  useEffect(() => {
    if (seq > run.seq) listen();
  }, [seq, listen]);

  // Clocks move while a run works, even if nothing is heard of it.
  useEffect(() => {
    const ticking = setInterval(() => run.status === "running" && changed(), TICK_MS);
    return () => clearInterval(ticking);
  }, []);

  // A stream can die without an error. It has, if it stays silent behind what the server is known to have.
  useEffect(() => {
    let stuckAt = null;
    const watch = setInterval(() => {
      if (run.seq === stuckAt) {
        source.current?.close();
        source.current = null;
        listen();
      }
      stuckAt = run.seq < latestSeq() ? run.seq : null;
    }, SILENCE_MS);
    return () => clearInterval(watch);
  }, [listen, latestSeq]);
}
