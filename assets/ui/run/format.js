/** Formatting a run's times, token counts and costs. */
/** @import { Interrupt } from "#server" */
/** @import { Step } from "./types" */
import { agentsOf } from "./agents.js";

export function formatDuration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return seconds < 3600 ? formatElapsed(seconds) : `${(seconds / 3600).toFixed(1)} h`;
}

export const formatElapsed = (seconds) =>
  `${seconds < 60 ? "" : `${Math.floor(seconds / 60)} min `}${Math.floor(seconds % 60)} s`;

/** @param {{ tokens?: number, cost: number, isEstimate: boolean }} usage */
export function formatUsage({ tokens, cost, isEstimate }) {
  const about = isEstimate ? "about " : "";
  return [
    tokens > 0 && `${about}${tokens.toLocaleString()} tokens`,
    cost > 0 && `${about}$${cost.toFixed(cost < 0.01 ? 5 : 2)}`,
  ];
}

/**
 * A step's duration, tokens and cost. With `agent`, only that agent's share of a step with handoffs.
 * @param {Step} step
 * @param {{ withCost?: boolean, agent?: string }} [options]
 */
export function stepStats(step, { withCost = true, agent } = {}) {
  if (step.inherited && step.port) return "reused";
  const isShare = agent && agentsOf(step).length > 1;
  const calls = step.calls.filter((call) => !call.inherited && (!isShare || call.node === agent));
  /** @param {(call: Step["calls"][number]) => number} read */
  const sum = (read) => calls.reduce((total, call) => total + read(call), 0);
  const seconds = isShare ? sum((call) => call.seconds) || undefined : step.seconds;
  const tokens = sum((call) => call.tokens.input + call.tokens.output);
  const cost = withCost ? sum((call) => call.cost ?? 0) : 0;
  const isEstimate = calls.some((call) => call.estimated);
  return joinParts([seconds !== undefined && formatDuration(seconds), ...formatUsage({ tokens, cost, isEstimate })]);
}

export const joinParts = (parts) => parts.filter(Boolean).join(" · ");

export function formatTime(time) {
  const moment = new Date(time * 1000);
  const isToday = moment.toDateString() === new Date().toDateString();
  return moment[isToday ? "toLocaleTimeString" : "toLocaleString"]([], { timeZoneName: "short" });
}

/** How long before `now` a time was, or its date if that is a day or more. Both are seconds since the epoch. */
export function timeAgo(time, now) {
  const minutes = Math.floor((now - time) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 24 * 60) return minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
  const date = new Date(time * 1000);
  const year = date.getFullYear() === new Date(now * 1000).getFullYear() ? undefined : "numeric";
  const day = date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year });
  return `${day}, ${date.toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZoneName: "short" })}`;
}

/** How long something has waited, in its largest unit. */
export function formatWait(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return minutes < 1 ? "under a minute" : `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / (24 * 60))} days`;
}

/** The item or round of a nested step, from a path that ends in [index] or #visit. */
export function iterationOf({ path }) {
  const [, item, visit] = /\[(\d+)\]$|#(\d+)$/.exec(path) ?? [];
  return { item: item && Number(item), label: item ? `[${item}]` : Number(visit) > 1 ? `#${visit}` : "" };
}

/**
 * The label of the button that opens an interrupt.
 * @param {Interrupt} interrupt
 */
export const reviewLabel = ({ kind, quorum = 1 }) =>
  ["approval", "tool"].includes(kind) ? joinParts(["Review", quorum > 1 && `${quorum} must approve`]) : "Answer";
