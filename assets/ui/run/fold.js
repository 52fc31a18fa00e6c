/** Folds a run's events into its state, as `History` does on the server. */
/** @import { NodeEnd, NodeStart, StateDelta } from "#server" */
/** @import { Run, RunEvent, Step } from "./types" */

/**
 * The state of a run before its first event.
 * @returns {Run}
 */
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
    paths: new Map(), // by qualified id: the paths of a node's steps
    handoffPaths: new Map(), // the path of the step that each agent was last handed
    notices: [],
    taken: new Map(), // how often each node was left by each port
  };
}

/** A node's id, prefixed with `within`: the ids of the sub-flow nodes that lead to it. */
export const qualifiedId = (within, node) => (within ? `${within}/${node}` : node);

/**
 * Applies one event to `run`, in place. A step that changes is replaced, so that React can tell.
 * @param {Run} run
 * @param {RunEvent} event
 */
export function fold(run, event) {
  const isStored = "seq" in event;
  if (isStored) run.seq = event.seq;
  if (isStored && !event.inherited) {
    if (run.status === "running" && event.type !== "workflow_start") run.seconds += Math.max(event.time - run.time, 0);
    run.time = event.time;
  }
  if (event.type === "workflow_start") {
    Object.assign(run, { status: "running", rehearsal: event.rehearsal, error: null, resumedAt: event.time });
    if ("input" in event) {
      run.input = event.input;
      applyStateChanges(run, { changes: event.state });
      countTaken(run, "start", "out");
    }
  } else if (event.type === "workflow_end") {
    Object.assign(run, { status: event.status, output: event.output, error: event.error, until: event.until });
    if (event.status === "completed") countTaken(run, "end", "out");
  } else if (event.type === "state_delta" && event.key !== "active") {
    applyStateChanges(run, event);
  } else if (event.type === "notice" && !event.path) {
    run.notices = [...run.notices, event.message];
  } else if (event.type === "node_start") {
    startStep(run, event);
  } else if (run.steps.has(event.path) && event.type !== "node_skip") {
    const step = run.steps.get(event.path);
    run.steps.set(event.path, {
      ...step,
      lastEventAt: isStored ? event.time : step.lastEventAt,
      ...stepChanges(run, step, event),
    });
  }
}

/**
 * @param {Run} run
 * @param {Partial<StateDelta>} delta
 */
function applyStateChanges(run, { changes, appended = {}, removed = [], seq = 0 }) {
  for (const [key, value] of Object.entries(changes)) run.state.set(key, { value, seq });
  for (const [key, more] of Object.entries(appended))
    run.state.set(key, { value: /** @type {any} */ (run.state.get(key)?.value)?.concat?.(more) ?? more, seq });
  for (const key of removed) run.state.delete(key);
}

function countTaken(run, fullId, port) {
  run.taken.set(`${fullId}:${port}`, (run.taken.get(`${fullId}:${port}`) ?? 0) + 1);
}

/**
 * @param {Run} run
 * @param {NodeStart} event
 */
function startStep(run, { path, node, home, within = home ?? "", kind, input, time, inherited, signed }) {
  const fullId = qualifiedId(within, node);
  if (!run.paths.has(fullId)) run.paths.set(fullId, []);
  if (!run.steps.has(path)) run.paths.get(fullId).push(path);
  if (kind === "flow") countTaken(run, qualifiedId(fullId, "start"), "out");
  const { calls = [], log = [], active, decision, progress, until } = run.steps.get(path) ?? {};
  const carriedOver = { calls, log, active, decision, progress, until, interrupts: [], inherited, from: run.seconds };
  run.steps.set(path, {
    path,
    node,
    within,
    fullId,
    kind,
    input,
    ...carriedOver,
    began: inherited || signed ? null : time,
    lastEventAt: time,
    status: "running",
    text: "",
  });
  run.live.add(path);
}

/**
 * The fields of a step that an event changes. It also updates the run's totals.
 * @param {Run} run
 * @param {Step} step
 * @param {RunEvent} event
 * @returns {Partial<Step>}
 */
function stepChanges(run, step, event) {
  switch (event.type) {
    case "state_delta": // an agent with handoffs says who begins, which in a thread is whoever answered last
      applyStateChanges(run, event);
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
      countTaken(run, qualifiedId(step.within, event.node), `handoffs:${event.to}`);
      return { ...activate(run, step, event.to), log: [...step.log, event] };
    case "model_failure":
    case "tool_call":
    case "verdict":
    case "log":
      return { log: [...step.log, event] };
    case "notice":
      if (event.pin) {
        run.pins = [...new Set([...(run.pins ?? []), event.pin])];
        return { isPinned: true };
      }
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
    case "decision": {
      const decision = ["continue", "step"].includes(event.decision) ? step.decision : event; // those approve nothing
      return { ...waitingFor(step.interrupts.filter(({ id }) => id !== event.id)), decision };
    }
    case "node_end": {
      const { port, ports = port ? [port] : [], output, error, time } = event;
      run.live.delete(step.path);
      for (const taken of ports) countTaken(run, step.fullId, taken);
      if (step.kind === "flow" && port === "out" && !error) countTaken(run, qualifiedId(step.fullId, "end"), "out");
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
  if (agent !== step.node) run.handoffPaths.set(qualifiedId(step.within, agent), step.path);
  return { active: agent };
}

/** @type {(interrupts: Step["interrupts"]) => Partial<Step>} */
const waitingFor = (interrupts) => ({
  interrupts,
  interrupt: interrupts[0],
  status: interrupts.length ? "waiting" : "running",
});

/** @param {NodeEnd} event */
function outcome({ error, port, rejected_by: rejectedBy }) {
  if (error?.type === "cancelled") return "stopped";
  if (error) return port === "out" ? "recovered" : "failed";
  return rejectedBy && port === "rejected" ? "rejected" : "done"; // a further choice leaves by a port of its own
}

export const timesTaken = (run, within, node, port) => run.taken.get(`${qualifiedId(within, node)}:${port}`) ?? 0;

/**
 * The step that a node's card shows: one that waits, runs, or failed the run; or else the latest.
 * @param {Run} run
 * @param {string} fullId
 */
export function currentStep(run, fullId) {
  const paths = run.paths.get(fullId);
  if (!paths) return run.steps.get(run.handoffPaths.get(fullId));
  const latest = run.steps.get(paths.at(-1));
  if (paths.length === 1) return latest;
  const candidates = (run.status === "failed" ? paths : [...run.live]).map((path) => run.steps.get(path));
  const first = (status) => candidates.find((step) => step.fullId === fullId && step.status === status);
  return first("waiting") ?? first("running") ?? first("failed") ?? first("rejected") ?? latest;
}

/** @param {Run} run */
export const waitingSteps = (run) =>
  [...run.live].map((path) => run.steps.get(path)).filter((step) => step.status === "waiting");

/** @param {Step} step */
export const isAtBreakpoint = (step) => step.status === "waiting" && step.interrupt.kind === "breakpoint";

/** @param {Step} step */
export const canPin = (step) => ["done", "recovered"].includes(step.status) && step.kind !== "approval";

/**
 * A step's status. While a run is paused, every unfinished step counts as waiting.
 * @param {Run} run
 * @param {Step} step
 */
export function statusOf(run, step) {
  if (step.status !== "running") return step.status;
  return run.status === "paused" ? "waiting" : "running";
}

/** @param {Run} run */
export const canResume = (run) =>
  !run.isReplay && !run.isTakenUp && run.status === "failed" && run.error.type !== "rejected";

/**
 * For how long a run has been executing. Pauses do not count.
 * @param {Run} run
 */
export const activeSeconds = (run) =>
  run.seconds + (run.status === "running" && !run.isReplay ? Math.max(0, Date.now() / 1000 - run.time) : 0);
