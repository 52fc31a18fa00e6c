/** What a run's events add up to. A step is replaced when it changes, so that React can tell. */
export function emptyRun(id = "") {
  return {
    id,
    seq: 0,
    status: null,
    rehearsal: false,
    seconds: 0,
    tokens: 0,
    cost: 0,
    steps: new Map(), // by path, in the order in which they began
    live: new Set(), // the paths that are running or waiting
    paths: new Map(), // by node
    taken: new Map(), // how often each "node:port" was left by
  };
}

export function fold(run, event) {
  run.seq = event.seq ?? run.seq;
  if (event.time && run.status === "running")
    run.seconds += event.type === "workflow_start" ? 0 : event.time - run.time;
  run.time = event.time ?? run.time;
  if (event.type === "workflow_start") {
    Object.assign(run, { status: "running", rehearsal: event.rehearsal, error: null });
    if ("input" in event) run.input = event.input;
    run.taken.set("start:out", 1);
  } else if (event.type === "workflow_end") {
    Object.assign(run, { status: event.status, output: event.output, error: event.error });
  } else if (event.type === "node_start") {
    begin(run, event);
  } else if (run.steps.has(event.path)) {
    const step = run.steps.get(event.path);
    run.steps.set(event.path, { ...step, ...change(run, step, event) });
  }
}

function begin(run, { path, node, kind, input, time }) {
  if (!run.paths.has(node)) run.paths.set(node, []);
  if (!run.steps.has(path)) run.paths.get(node).push(path);
  const { calls = [], decision } = run.steps.get(path) ?? {};
  run.steps.set(path, { path, node, kind, input, calls, decision, began: time, status: "running", text: "" });
  run.live.add(path);
}

function change(run, step, event) {
  switch (event.type) {
    case "model_delta":
      return { text: event.whole ? event.text : step.text + event.text, retry: null };
    case "model_call":
      run.tokens += event.tokens.input + event.tokens.output;
      run.cost += event.cost ?? 0;
      return { calls: [...step.calls, event] };
    case "retry":
      return { text: "", retry: event };
    case "interrupt":
      return { status: "waiting", interrupt: event };
    case "decision":
      return { status: "running", decision: event };
    case "node_end": {
      const { port, output, error, time } = event;
      run.live.delete(step.path);
      if (port) run.taken.set(`${step.node}:${port}`, (run.taken.get(`${step.node}:${port}`) ?? 0) + 1);
      return { status: outcome(event), port, output, error, seconds: time - step.began, retry: null };
    }
    default:
      return {};
  }
}

function outcome({ error, rejected_by: rejectedBy }) {
  if (error) return error.type === "cancelled" ? "stopped" : "failed";
  return rejectedBy ? "rejected" : "done";
}

/** The visit of a node that its card shows: one that waits for a person, or else the latest. */
export function currentStep(run, node) {
  const paths = run.paths.get(node);
  if (!paths) return undefined;
  return (paths.length > 1 && waitingSteps(run).find((step) => step.node === node)) || run.steps.get(paths.at(-1));
}

export const waitingSteps = (run) =>
  [...run.live].map((path) => run.steps.get(path)).filter((step) => step.status === "waiting");

/** A frame waits when all that is live inside it does. */
export function statusOf(run, step) {
  if (step.status !== "running") return step.status;
  return run.status === "paused" ? "waiting" : "running";
}

export const canResume = (run) => run.status === "failed" && run.error.type !== "rejected";

/** Pauses do not count. */
export const workedSeconds = (run) =>
  run.seconds + (run.status === "running" ? Math.max(0, Date.now() / 1000 - run.time) : 0);
