import { useEffect } from "react";
import { useStable } from "./hooks.js";

const BEAT_MS = 1000;
const HIDDEN_BEAT_MS = 5000;

/** Other tabs and other processes write to the same database, so a page keeps asking. Hidden, it asks for its title. */
export function Pulse({ onBeat, onHiddenBeat }) {
  const beat = useStable(() => document.hidden || onBeat());
  const hiddenBeat = useStable(() => document.hidden && onHiddenBeat());
  useEffect(() => {
    const timers = [setInterval(beat, BEAT_MS), setInterval(hiddenBeat, HIDDEN_BEAT_MS)];
    document.addEventListener("visibilitychange", beat);
    return () => {
      timers.forEach(clearInterval);
      document.removeEventListener("visibilitychange", beat);
    };
  }, [beat, hiddenBeat]);
  return null;
}
