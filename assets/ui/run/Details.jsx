/** The run panel's details of a run, a step and the state. */
/** @import * as Server from "#server" */
/** @import { Run, Step } from "./types" */
import { ChevronLeft, ChevronRight } from "lucide-react";
import { Value } from "../Value.jsx";
import { activeAgent, agentsOf } from "./agents.js";
import { isAtBreakpoint } from "./fold.js";
import { formatTime, joinParts, stepStats } from "./format.js";
import { Messages } from "./Messages.jsx";
import { Reasoning } from "./Reasoning.jsx";
import { useRerun } from "./useRerun.jsx";

const PAST_TENSE = { approve: "Approved", reject: "Rejected", answer: "Answered", edit: "Edited" };
/** @type {Record<string, React.ElementType>} */
const EVENT_VIEWS = {
  model_call: Messages,
  model_failure: Messages,
  tool_call: ToolCall,
  handoff: Handoff,
  verdict: Verdict,
  log: Log,
};
const NO_OUTPUT = { paused: "The run is paused.", cancelled: "The run was stopped." };

/**
 * The input and output of the whole run.
 * @param {{ run: Run }} props
 */
export function RunDetail({ run }) {
  return (
    <div className="detail">
      <div className="panes">
        <Pane title="Run input">{run.status && <Value value={run.input} />}</Pane>
        <Pane title="Run output">
          {run.status === "completed" && <Value value={run.output} />}
          {run.error && <p className="callout error">{run.error.message}</p>}
          {NO_OUTPUT[run.status] && <p className="muted">{NO_OUTPUT[run.status]}</p>}
          {run.status === "paused" && run.until && <p className="muted">It resumes at {formatTime(run.until)}.</p>}
        </Pane>
      </div>
    </div>
  );
}

/**
 * A step's input and output, and its model calls, tool calls, handoffs, verdicts and log.
 * @param {{ run: Run, step: Step, rerunOptions: any, onSelect: (step: Step) => void, children?: React.ReactNode }} props
 */
export function StepDetail({ run, step, rerunOptions, onSelect, children }) {
  const { input, buttons } = useRerun(step, rerunOptions);
  const paths = run.paths.get(step.fullId);
  const agents = agentsOf(step);
  const shares = agents.length > 1 ? agents.map((agent) => [agent, stepStats(step, { agent })]) : [];
  return (
    <div className="detail">
      <header>
        <strong>{step.fullId.replaceAll("/", " / ")}</strong>
        {paths.length > 1 && (
          <Visits paths={paths} path={step.path} onSelect={(path) => onSelect(run.steps.get(path))} />
        )}
        <small>{joinParts([stepStats(step), step.calls.at(-1)?.model])}</small>
        {shares.map(([agent, stats]) => stats && <small key={agent} className="tag">{`${agent}: ${stats}`}</small>)}
        {step.isPinned && <small className="tag">Pinned</small>}
        {children}
        {buttons}
      </header>
      <div className="panes">
        <Pane title="Input">{input}</Pane>
        <Pane title="Output">
          {step.decision && <Decision {...step.decision} />}
          {step.error && (
            <p className={{ failed: "callout error", recovered: "callout warning" }[step.status] ?? "muted"}>
              {agents.length > 1 && `${activeAgent(step)}: `}
              {step.error.message}
            </p>
          )}
          <Reasoning text={step.calls.at(-1)?.reasoning} />
          {step.port ? <Value value={step.output} /> : step.text && <Value value={step.text} />}
          {step.status === "waiting" && (
            <p className="muted">
              {isAtBreakpoint(step) ? step.interrupt.message : `Waiting for a person: ${step.interrupt.message}`}
            </p>
          )}
        </Pane>
      </div>
      {[...step.calls, ...step.log]
        .sort((one, other) => one.seq - other.seq)
        .map((event) => {
          const EventView = EVENT_VIEWS[event.type];
          return <EventView key={event.seq} call={event} />;
        })}
    </div>
  );
}

/** The run's state variables. */
export function StatePanel({ state }) {
  return (
    <section className="state" aria-label="State">
      <h3>State</h3>
      <dl className="entries">
        {[...state].map(([key, { value, seq }]) => (
          <div key={`${key} ${seq}`} data-changed={seq > 0}>
            <dt>{key}</dt>
            <dd>
              <Value value={value} />
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

/** Buttons that page through the steps of a node that ran several times. */
function Visits({ paths, path, onSelect }) {
  const position = paths.indexOf(path);
  const move = (label, Icon, to) => (
    <button
      type="button"
      className="button quiet square"
      aria-label={label}
      disabled={!paths[to]}
      onClick={() => onSelect(paths[to])}
    >
      <Icon size={14} aria-hidden="true" />
    </button>
  );
  return (
    <small className="visits">
      {move("Earlier visit", ChevronLeft, position - 1)}
      {`Visit ${position + 1} of ${paths.length}`}
      {move("Later visit", ChevronRight, position + 1)}
    </small>
  );
}

/** A titled column, such as Input or Output. */
function Pane({ title, children }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/**
 * Who decided an interrupt, and how.
 * @param {Server.Decision} event
 */
function Decision(event) {
  const edited = event.decision === "approve" && "value" in event ? " with an edit" : "";
  const verdict = event.choice ? `“${event.choice}” chosen` : PAST_TENSE[event.decision] + edited;
  return (event.approvals ?? [event]).map(({ by, at, comment }) => (
    <p key={by} className="callout">
      {`${verdict} by ${by}, ${formatTime(at)}`}
      {comment && `: “${comment}”`}
    </p>
  ));
}

/**
 * A tool call, with its arguments and result.
 * @param {{ call: Server.ToolCall }} props
 */
function ToolCall({ call }) {
  return (
    <details>
      <summary>
        Called {call.tool} {call.error && <small className="error">failed</small>}
      </summary>
      <div className="panes">
        <Pane title="Arguments">
          <Value value={call.arguments} />
        </Pane>
        <Pane title="Result">
          {call.error ? <p className="callout error">{call.error}</p> : <Value value={call.result} />}
        </Pane>
      </div>
    </details>
  );
}

/**
 * A handoff from one agent to another.
 * @param {{ call: Server.Handoff }} props
 */
function Handoff({ call }) {
  return <p className="callout">{`${call.node} handed off to ${call.to} (history: ${call.history})`}</p>;
}

/**
 * The verdict of a critic, or of an agent's checks.
 * @param {{ call: Server.Verdict }} props
 */
function Verdict({ call: { key, satisfactory, reason, suggestions } }) {
  const round = /^round \d+/.exec(key)?.[0].replace("r", "R");
  return (
    <p className={satisfactory ? "callout success" : "callout warning"}>
      {[round && `${round}:`, satisfactory ? "Passed." : "Needs revision.", reason, suggestions]
        .filter(Boolean)
        .join(" ")}
    </p>
  );
}

/**
 * What a step's code printed.
 * @param {{ call: Server.Log }} props
 */
function Log({ call }) {
  return (
    <div className="panes">
      <Pane title="Log">
        <pre className="value code">{call.text}</pre>
      </Pane>
    </div>
  );
}
