import { useEffect } from "react";
import { useStable } from "./hooks.js";

const BEAT_MS = 1000;

/** Other tabs and other processes write to the same database, so a page that is looked at keeps asking. */
export function Pulse({ onBeat }) {
  const beat = useStable(() => document.hidden || onBeat());
  useEffect(() => {
    const timer = setInterval(beat, BEAT_MS);
    document.addEventListener("visibilitychange", beat);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", beat);
    };
  }, [beat]);
  return null;
}
