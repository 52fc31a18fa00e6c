import { ChevronLeft, ChevronRight, Pause, Play } from "lucide-react";
import { useEffect, useState } from "react";
import { useStable } from "../hooks.js";
import { moments, scrubTo } from "./store.js";

const PACE_MS = 450;
const LONGEST_REPLAY_MS = 30_000;

const WORDS = {
  node_start: "begins",
  node_end: "ends",
  interrupt: "asks",
  decision: "is decided",
  model_call: "gets an answer",
  tool_call: "calls a tool",
  handoff: "hands off",
};

/** Shows the run as it stood after any of its events. At the right end it follows the run again. */
export function Scrubber({ run }) {
  const [isPlaying, setIsPlaying] = useState(false);
  const stops = moments();
  const last = stops.length - 1;
  const at = run.isReplay ? stops.findLastIndex((event) => event.seq <= run.seq) : last;
  const go = (position) => scrubTo(position >= last ? null : stops[Math.max(position, 0)].seq);

  const advance = useStable(() => {
    go(at + Math.ceil((stops.length * PACE_MS) / LONGEST_REPLAY_MS));
    if (at + 1 >= last) setIsPlaying(false);
  });
  useEffect(() => {
    const timer = isPlaying ? setInterval(advance, PACE_MS) : 0;
    return () => clearInterval(timer);
  }, [isPlaying, advance]);

  if (last < 1) return null;
  const toggle = () => {
    if (!isPlaying && at === last) go(0);
    setIsPlaying(!isPlaying);
  };
  const step = (position) => {
    setIsPlaying(false);
    go(position);
  };
  const button = (label, Icon, onClick, disabled) => (
    <button type="button" className="button quiet square" aria-label={label} title={label} {...{ onClick, disabled }}>
      <Icon size={16} aria-hidden="true" />
    </button>
  );
  const { type, node, status } = stops[at];
  const caption = node ? `${node} ${WORDS[type]}` : status ? `The run is ${status}` : "The run starts";
  return (
    <div className="scrubber">
      {isPlaying ? button("Pause the replay", Pause, toggle) : button("Replay", Play, toggle)}
      {button("One step back", ChevronLeft, () => step(at - 1), at === 0)}
      {button("One step on", ChevronRight, () => step(at + 1), at === last)}
      <input
        type="range"
        aria-label="Moment of the run"
        aria-valuetext={caption}
        style={{ "--done": `${(100 * at) / last}%` }}
        max={last}
        value={at}
        onChange={({ target }) => step(target.valueAsNumber)}
      />
      <small>{caption}</small>
    </div>
  );
}
