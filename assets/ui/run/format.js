export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return seconds < 3600 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function usage(tokens, cost) {
  return [tokens > 0 && `${tokens.toLocaleString()} tokens`, cost > 0 && `$${cost.toFixed(cost < 0.01 ? 5 : 2)}`];
}

export function stepFigures(step, { withCost = true } = {}) {
  if (step.inherited && step.port) return "reused";
  const sum = (read) => step.calls.reduce((total, call) => total + (call.inherited ? 0 : read(call)), 0);
  const tokens = sum((call) => call.tokens.input + call.tokens.output);
  const cost = withCost ? sum((call) => call.cost ?? 0) : 0;
  return joined([step.seconds !== undefined && duration(step.seconds), ...usage(tokens, cost)]);
}

export const joined = (parts) => parts.filter(Boolean).join(" · ");

export function clock(time) {
  const moment = new Date(time * 1000);
  return moment.toDateString() === new Date().toDateString() ? moment.toLocaleTimeString() : moment.toLocaleString();
}

/** Which item or round a nested step is for. A path ends in [index] or #visit. */
export function turnOf({ path }) {
  const [, item, visit] = /\[(\d+)\]$|#(\d+)$/.exec(path) ?? [];
  return { item: item && Number(item), label: item ? `[${item}]` : visit > 1 ? `#${visit}` : "" };
}

export const verbFor = ({ kind }) => (["approval", "tool"].includes(kind) ? "Review" : "Answer");
