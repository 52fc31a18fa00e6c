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
    isEstimate: false, // a server did not count the tokens
    state: new Map(), // each variable's value, and the seq that last changed it
    steps: new Map(), // by path, in the order in which they began
    live: new Set(), // the paths that are running or waiting
    paths: new Map(), // by place
    handedTo: new Map(), // the path of the step that each place last took over
    notices: [],
    taken: new Map(), // how often each place was left by each port
  };
}

/** Where a node is. `within` is the ids of the sub-flow nodes that lead to it. */
export const placeOf = (within, node) => (within ? `${within}/${node}` : node);

export function fold(run, event) {
  run.seq = event.seq ?? run.seq;
  if (event.time && !event.inherited) {
    if (run.status === "running" && event.type !== "workflow_start") run.seconds += Math.max(event.time - run.time, 0);
    run.time = event.time;
  }
  if (event.type === "workflow_start") {
    Object.assign(run, { status: "running", rehearsal: event.rehearsal, error: null, resumedAt: event.time });
    if ("input" in event) {
      run.input = event.input;
      changeState(run, { changes: event.state });
      take(run, "start", "out");
    }
  } else if (event.type === "workflow_end") {
    Object.assign(run, { status: event.status, output: event.output, error: event.error, until: event.until });
    if (event.status === "completed") take(run, "end", "out");
  } else if (event.type === "state_delta" && event.key !== "active") {
    changeState(run, event);
  } else if (event.type === "notice" && !event.path) {
    run.notices = [...run.notices, event.message];
  } else if (event.type === "node_start") {
    begin(run, event);
  } else if (run.steps.has(event.path) && event.type !== "node_skip") {
    const step = run.steps.get(event.path);
    run.steps.set(event.path, { ...step, heardAt: event.time ?? step.heardAt, ...change(run, step, event) });
  }
}

function changeState(run, { changes, appended = {}, removed = [], seq = 0 }) {
  for (const [key, value] of Object.entries(changes)) run.state.set(key, { value, seq });
  for (const [key, more] of Object.entries(appended))
    run.state.set(key, { value: run.state.get(key)?.value?.concat?.(more) ?? more, seq });
  for (const key of removed) run.state.delete(key);
}

function take(run, place, port) {
  run.taken.set(`${place}:${port}`, (run.taken.get(`${place}:${port}`) ?? 0) + 1);
}

function begin(run, { path, node, home, within = home ?? "", kind, input, time, inherited, signed }) {
  const place = placeOf(within, node);
  if (!run.paths.has(place)) run.paths.set(place, []);
  if (!run.steps.has(path)) run.paths.get(place).push(path);
  if (kind === "flow") take(run, placeOf(place, "start"), "out");
  const { calls = [], log = [], active, decision, progress, until } = run.steps.get(path) ?? {};
  const kept = { calls, log, active, decision, progress, until, interrupts: [], inherited, from: run.seconds };
  run.steps.set(path, {
    path,
    node,
    within,
    place,
    kind,
    input,
    ...kept,
    began: inherited || signed ? null : time,
    heardAt: time,
    status: "running",
    text: "",
  });
  run.live.add(path);
}

function change(run, step, event) {
  switch (event.type) {
    case "state_delta": // an agent with handoffs says who begins, which in a thread is whoever answered last
      changeState(run, event);
      return activate(run, step, event.changes.active_agent ?? step.node);
    case "model_delta":
      return {
        text: event.whole ? event.text : step.text + event.text,
        retry: null,
        ...activate(run, step, event.node),
      };
    case "model_call":
      if (!event.inherited) {
        run.tokens += event.tokens.input + event.tokens.output;
        run.cost += event.cost ?? 0;
        run.isEstimate ||= Boolean(event.estimated);
      }
      return { calls: [...step.calls, event], ...activate(run, step, event.node), stage: event.stage, text: "" };
    case "handoff":
      take(run, placeOf(step.within, event.node), `handoffs:${event.to}`);
      return { ...activate(run, step, event.to), log: [...step.log, event] };
    case "model_failure":
    case "tool_call":
    case "verdict":
      return { log: [...step.log, event] };
    case "notice":
      run.notices = [...new Set([...run.notices, event.message])];
      return { notice: event.message };
    case "retry":
      return { text: "", retry: event };
    case "progress":
      return { progress: event };
    case "memo":
      return event.key === "until" ? { until: event.value } : {};
    case "interrupt":
      return { ...waitingFor([...step.interrupts, event]), retry: null };
    case "decision":
      return { ...waitingFor(step.interrupts.filter(({ id }) => id !== event.id)), decision: event };
    case "node_end": {
      const { port, ports = port ? [port] : [], output, error, time } = event;
      run.live.delete(step.path);
      for (const taken of ports) take(run, step.place, taken);
      if (step.kind === "flow" && port === "out" && !error) take(run, placeOf(step.place, "end"), "out");
      const seconds = step.began === null ? run.seconds - step.from : time - step.began;
      return {
        status: outcome(event),
        port,
        ports,
        output,
        error,
        seconds,
        to: run.seconds,
        inherited: event.inherited,
        retry: null,
      };
    }
    default:
      return {};
  }
}

function activate(run, step, agent) {
  if (agent !== step.node) run.handedTo.set(placeOf(step.within, agent), step.path);
  return { active: agent };
}

const waitingFor = (interrupts) => ({
  interrupts,
  interrupt: interrupts[0],
  status: interrupts.length ? "waiting" : "running",
});

function outcome({ error, port, rejected_by: rejectedBy }) {
  if (error?.type === "cancelled") return "stopped";
  if (error) return port === "out" ? "mended" : "failed";
  return rejectedBy ? "rejected" : "done";
}

export const timesTaken = (run, within, node, port) => run.taken.get(`${placeOf(within, node)}:${port}`) ?? 0;

/** The visit that a node's card shows: one that waits for a person, or runs, or failed the run; or else the latest. */
export function currentStep(run, place) {
  const paths = run.paths.get(place);
  if (!paths) return run.steps.get(run.handedTo.get(place));
  const latest = run.steps.get(paths.at(-1));
  if (paths.length === 1) return latest;
  const candidates = (run.status === "failed" ? paths : [...run.live]).map((path) => run.steps.get(path));
  const first = (status) => candidates.find((step) => step.place === place && step.status === status);
  return first("waiting") ?? first("running") ?? first("failed") ?? first("rejected") ?? latest;
}

export const waitingSteps = (run) =>
  [...run.live].map((path) => run.steps.get(path)).filter((step) => step.status === "waiting");

/** While a run is paused, whatever has not ended waits. */
export function statusOf(run, step) {
  if (step.status !== "running") return step.status;
  return run.status === "paused" ? "waiting" : "running";
}

export const canResume = (run) => !run.isReplay && run.status === "failed" && run.error.type !== "rejected";

/** Pauses do not count. */
export const workedSeconds = (run) =>
  run.seconds + (run.status === "running" && !run.isReplay ? Math.max(0, Date.now() / 1000 - run.time) : 0);
