/** Relative times that stay true without a request to the server. */
import { useEffect, useState } from "react";
import { formatWait, timeAgo } from "./run/format.js";

const TICK_MS = 10_000;

/** Shows how long ago `time` was, in seconds since the epoch. With `isDuration`, as in "3 days". */
export function TimeAgo({ time, isDuration = false }) {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  const now = Date.now() / 1000;
  const text = isDuration ? formatWait(now - time) : timeAgo(time, now);
  return <time dateTime={new Date(time * 1000).toISOString()}>{text}</time>;
}
