import { ChevronLeft, ChevronRight } from "lucide-react";
import { Value } from "../Value.jsx";
import { agentsOf, holderOf } from "./agents.js";
import { clock, joined, stepFigures } from "./format.js";
import { useGoingBack } from "./GoBack.jsx";
import { Messages } from "./Messages.jsx";
import { Reasoning } from "./Reasoning.jsx";

const PAST = { approve: "Approved", reject: "Rejected", answer: "Answered" };
const ENTRIES = {
  model_call: Messages,
  model_failure: Messages,
  tool_call: ToolCall,
  handoff: Handoff,
  verdict: Verdict,
};
const NO_OUTPUT = { paused: "The run waits.", cancelled: "The run was stopped." };

export function RunDetail({ run }) {
  return (
    <div className="detail">
      <div className="sides">
        <Side title="Run input">{run.status && <Value value={run.input} />}</Side>
        <Side title="Run output">
          {run.status === "completed" && <Value value={run.output} />}
          {run.error && <p className="callout error">{run.error.message}</p>}
          {NO_OUTPUT[run.status] && <p className="muted">{NO_OUTPUT[run.status]}</p>}
          {run.status === "paused" && run.until && <p className="muted">It carries on at {clock(run.until)}.</p>}
        </Side>
      </div>
    </div>
  );
}

export function StepDetail({ run, step, goingBack, onChoose }) {
  const { input, buttons } = useGoingBack(step, goingBack);
  const paths = run.paths.get(step.place);
  const agents = agentsOf(step);
  const shares = agents.length > 1 ? agents.map((agent) => [agent, stepFigures(step, { agent })]) : [];
  return (
    <div className="detail">
      <header>
        <strong>{step.place.replaceAll("/", " / ")}</strong>
        {paths.length > 1 && (
          <Visits paths={paths} path={step.path} onChoose={(path) => onChoose(run.steps.get(path))} />
        )}
        <small>{joined([stepFigures(step), step.calls.at(-1)?.model])}</small>
        {shares.map(
          ([agent, figures]) => figures && <small key={agent} className="tag">{`${agent}: ${figures}`}</small>,
        )}
        {buttons}
      </header>
      <div className="sides">
        <Side title="Input">{input}</Side>
        <Side title="Output">
          {step.decision && <Decision {...step.decision} />}
          {step.error && (
            <p className={{ failed: "callout error", mended: "callout warning" }[step.status] ?? "muted"}>
              {agents.length > 1 && `${holderOf(step)}: `}
              {step.error.message}
            </p>
          )}
          <Reasoning text={step.calls.at(-1)?.reasoning} />
          {step.port ? <Value value={step.output} /> : step.text && <Value value={step.text} />}
          {step.status === "waiting" && <p className="muted">Waiting for a person: {step.interrupt.message}</p>}
        </Side>
      </div>
      {[...step.calls, ...step.log]
        .sort((one, other) => one.seq - other.seq)
        .map((event) => {
          const Entry = ENTRIES[event.type];
          return <Entry key={event.seq} call={event} />;
        })}
    </div>
  );
}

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

function Visits({ paths, path, onChoose }) {
  const position = paths.indexOf(path);
  const move = (label, Icon, to) => (
    <button
      type="button"
      className="button quiet square"
      aria-label={label}
      disabled={!paths[to]}
      onClick={() => onChoose(paths[to])}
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

function Side({ title, children }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

function Decision({ decision, by, at, comment, ...rest }) {
  const edited = decision === "approve" && "value" in rest ? " with an edit" : "";
  return (
    <p className="callout">
      {`${PAST[decision]}${edited} by ${by}, ${clock(at)}`}
      {comment && `: “${comment}”`}
    </p>
  );
}

function ToolCall({ call }) {
  return (
    <details>
      <summary>
        Called {call.tool} {call.error && <small className="error">failed</small>}
      </summary>
      <div className="sides">
        <Side title="Arguments">
          <Value value={call.arguments} />
        </Side>
        <Side title="Result">
          {call.error ? <p className="callout error">{call.error}</p> : <Value value={call.result} />}
        </Side>
      </div>
    </details>
  );
}

function Handoff({ call }) {
  return <p className="callout">{`${call.node} handed off to ${call.to} (history: ${call.history})`}</p>;
}

function Verdict({ call: { key, satisfactory, reason, suggestions } }) {
  const round = /^round \d+/.exec(key)?.[0].replace("r", "R");
  return (
    <p className={satisfactory ? "callout success" : "callout warning"}>
      {[round && `${round}:`, satisfactory ? "Passed." : "Sent back.", reason, suggestions].filter(Boolean).join(" ")}
    </p>
  );
}
