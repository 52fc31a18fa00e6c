import { useEffect, useRef, useSyncExternalStore } from "react";
import { apiUrl } from "../api.js";
import { useStable } from "../hooks.js";
import { parseExactly } from "../Value.jsx";
import { emptyRun, fold } from "./fold.js";

// The run on screen lives outside React, so that an event redraws only the nodes that it changed, once a frame.
let run = emptyRun();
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
  const read = () => select(run);
  return useSyncExternalStore(subscribe, read, read);
}

export function useWholeRun() {
  useRunPart(() => frames);
  return run;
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
      fold(run, parseExactly(data));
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
    run = emptyRun(id);
    changed();
    listen();
    return () => {
      source.current?.close();
      source.current = null;
      clearTimeout(retry.current);
      run = emptyRun();
      changed();
    };
  }, [id, listen]);

  useEffect(() => {
    if (seq > run.seq) listen();
  }, [seq, listen]);
}
