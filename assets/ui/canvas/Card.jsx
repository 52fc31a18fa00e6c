import { ChevronRight, RotateCw, TriangleAlert } from "lucide-react";
import { KindIcon } from "../KindIcon.jsx";
import { holderOf, pendingTools, silentSeconds } from "../run/agents.js";
import { canResume, currentStep, placeOf, statusOf } from "../run/fold.js";
import { clock, joined, stepFigures, stopwatch, verbFor } from "../run/format.js";
import { StatusIcon } from "../run/StatusIcon.jsx";
import { useRunPart } from "../run/store.js";
import { useCanvas } from "./context.js";
import { useMark } from "./marks.js";
import { selection } from "./selection.js";

const STREAM_TAIL = 400;

/** A node's face, on the canvas or as a step in a frame. `holder` is the node on the canvas that it belongs to. */
export function Card({ card, holder, isAway, children }) {
  const { within, isPassedOver, open } = useCanvas();
  const place = placeOf(within, card.id);
  const step = useRunPart((run) => currentStep(run, place));
  const visits = useRunPart((run) => run.paths.get(place)?.length ?? 0);
  const status = useRunPart((run) => {
    const current = currentStep(run, place);
    if (current && holderOf(current) !== card.id) return "done"; // it has handed off
    if (current) return statusOf(run, current);
    return isPassedOver(run, holder) ? "skipped" : undefined;
  });
  const isSelected = selection.use(({ keys }) => keys.includes(card.key));
  const subtitle = card.title === card.id ? card.kindTitle : card.id;
  return (
    <article
      className={card.steps ? "card frame" : "card"}
      aria-label={card.id}
      data-card={card.id}
      data-key={card.key}
      data-kind={card.kind}
      data-status={status}
      data-away={isAway}
      data-change={card.change}
      data-selected={isSelected}
    >
      <header>
        <KindIcon icon={card.icon} kind={card.kind} />
        <div>
          <h3>{card.title}</h3>
          <small>
            {joined([
              visits > 1 && `${visits} visits`,
              (step && stepFigures(step, { withCost: false, agent: card.id })) || subtitle,
            ])}
          </small>
        </div>
        <ProblemBadge problems={card.problems} />
        {card.change && (
          <span className="status" data-status={card.change}>
            {card.change}
          </span>
        )}
        <StatusIcon status={status} />
      </header>
      <Body card={card} step={step} />
      <Activity card={card} step={step} />
      {step?.progress && <Progress {...step.progress} />}
      {card.opens && (
        <button type="button" className="button small card-action nodrag" onClick={() => open(card.id)}>
          Open
          <ChevronRight size={14} aria-hidden="true" />
        </button>
      )}
      {card.steps && <Steps frame={card} holder={holder} />}
      {children}
    </article>
  );
}

function ProblemBadge({ problems }) {
  if (!problems.length) return null;
  const text = problems.map((problem) => problem.message).join("\n");
  return (
    <span className={`problem-badge ${problems[0].severity}`} title={text}>
      <TriangleAlert size={14} role="img" aria-label={text} />
    </span>
  );
}

function Body({ card, step }) {
  const { review } = useCanvas();
  const silence = useRunPart((run) => silentSeconds(run, step));
  if (step && holderOf(step) !== card.id) {
    return <p className="card-text answer">{`${step.active} has the conversation`}</p>;
  }
  if (step?.status === "waiting") {
    return (
      <button
        type="button"
        className="button small card-action review nodrag"
        onClick={() => review(step.interrupt.id)}
      >
        {verbFor(step.interrupt)}
      </button>
    );
  }
  if (step?.status === "failed" && (step.error.node === step.node || card.opens)) return <Failure step={step} />;
  if (step?.status === "mended") return <p className="card-text retrying">{`Fell back. ${step.error.message}`}</p>;
  if (step?.status === "running" && step.until)
    return <p className="card-text answer">{`Until ${clock(step.until)}`}</p>;
  if (step?.retry) return <p className="card-text retrying">{`Trying again. ${step.retry.message}`}</p>;
  if (silence) return <p className="card-text answer">{`Waiting for the model · ${stopwatch(silence)}`}</p>;
  if (step?.status === "running" && step.text) {
    return (
      <p className="card-text streaming">
        <span>{step.text.slice(-STREAM_TAIL)}</span>
      </p>
    );
  }
  if (step?.calls.length && typeof step.output === "string") {
    return <p className="card-text answer">{step.output.slice(0, STREAM_TAIL)}</p>;
  }
  return card.steps && !card.summary ? null : <p className="card-text">{card.summary}</p>;
}

/** The functions and skills that it has, which of its tools it is calling, and how its answers were judged. */
function Activity({ card, step }) {
  const pending = step && holderOf(step) === card.id ? pendingTools(step) : [];
  const called = (name) => step?.log.some((event) => event.tool === name || event.arguments?.name === name);
  const verdicts = step?.log.filter((event) => event.type === "verdict").slice(-6) ?? [];
  const chips = [...new Set([...card.equipment, ...pending])];
  if (!(chips.length || verdicts.length || step?.stage || step?.notice)) return null;
  return (
    <div className="chips">
      {step?.stage && (
        <span className="status" data-status="running">
          {step.stage}
        </span>
      )}
      {chips.map((name) => (
        <span
          key={name}
          className="status"
          data-status={pending.includes(name) ? "running" : called(name) ? "done" : "idle"}
        >
          {name}
        </span>
      ))}
      {verdicts.map(({ seq, satisfactory, reason }) => (
        <span key={seq} className="status" data-status={satisfactory ? "done" : "waiting"} title={reason}>
          {satisfactory ? "✓ passed" : "↻ sent back"}
        </span>
      ))}
      {step?.notice && <small className="warning">{step.notice}</small>}
    </div>
  );
}

function Progress({ unit, count, total }) {
  const text =
    unit === "round" ? `Round ${count} of ${total}` : `${count.toLocaleString()} of ${total.toLocaleString()} items`;
  return (
    <label className="progress">
      {text}
      <progress value={count} max={total || 1} />
    </label>
  );
}

function Failure({ step }) {
  const { resume } = useCanvas();
  const isResumable = useRunPart(canResume) && !step.port;
  return (
    <div className="card-failure">
      <p>{step.error.message}</p>
      {isResumable && (
        <button type="button" className="button small nodrag" onClick={resume}>
          <RotateCw size={14} aria-hidden="true" />
          Resume from here
        </button>
      )}
    </div>
  );
}

function Steps({ frame, holder }) {
  const { marks, isEditable, startDrag } = useCanvas();
  const landing = useMark(marks, ({ spot }) => (spot?.holder === frame.key ? (spot.before ?? "") : null));
  return (
    <ol className="steps" data-order={frame.order} data-landing={landing === ""}>
      {[...frame.steps.entries()].map(([position, step]) => (
        <li
          key={`${step.key} ${position}`}
          className="nodrag nopan"
          data-step={step.key}
          data-landing={landing === step.key}
          onPointerDown={(press) =>
            isEditable && startDrag(press, { key: step.key, title: step.title, nestable: true })
          }
        >
          <Card card={step} holder={holder} />
        </li>
      ))}
      {!frame.steps.length && <li className="no-steps">Drop steps here</li>}
    </ol>
  );
}
