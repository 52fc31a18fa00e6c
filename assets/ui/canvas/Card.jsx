import { RotateCw, TriangleAlert } from "lucide-react";
import { KindIcon } from "../KindIcon.jsx";
import { canResume, currentStep, statusOf } from "../run/fold.js";
import { joined, stepFigures } from "../run/format.js";
import { StatusIcon } from "../run/StatusIcon.jsx";
import { useRunPart } from "../run/store.js";
import { useCanvas } from "./context.js";
import { useMark } from "./marks.js";

const STREAM_TAIL = 400;

/** A node's face, on the canvas or as a step in a frame. `holder` is the node on the canvas that it belongs to. */
export function Card({ card, holder, children }) {
  const { marks, isPassedOver } = useCanvas();
  const step = useRunPart((run) => currentStep(run, card.id));
  const visits = useRunPart((run) => run.paths.get(card.id)?.length ?? 0);
  const status = useRunPart((run) => {
    const current = currentStep(run, card.id);
    if (current) return statusOf(run, current);
    return isPassedOver(run, holder) ? "skipped" : undefined;
  });
  const isSelected = useMark(marks, ({ selected }) => selected === card.id);
  const subtitle = card.title === card.id ? card.kindTitle : card.id;
  return (
    <article
      className={card.steps ? "card frame" : "card"}
      aria-label={card.id}
      data-card={card.id}
      data-kind={card.kind}
      data-status={status}
      data-selected={isSelected}
    >
      <header>
        <KindIcon icon={card.icon} kind={card.kind} />
        <div>
          <h3>{card.title}</h3>
          <small>
            {joined([visits > 1 && `${visits} visits`, (step && stepFigures(step, { withCost: false })) || subtitle])}
          </small>
        </div>
        <ProblemBadge problems={card.problems} />
        <StatusIcon status={status} />
      </header>
      <Body card={card} step={step} />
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
  if (step?.status === "waiting") {
    return (
      <button type="button" className="button small review nodrag" onClick={() => review(step.interrupt.id)}>
        Review
      </button>
    );
  }
  if (step?.status === "failed" && step.error.node === card.id) return <Failure step={step} />;
  if (step?.retry) return <p className="card-text retrying">{`Trying again. ${step.retry.message}`}</p>;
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
  const landing = useMark(marks, ({ spot }) => (spot?.holder === frame.id ? (spot.before ?? "") : null));
  return (
    <ol className="steps" data-holder={frame.id} data-landing={landing === ""}>
      {[...frame.steps.entries()].map(([position, step]) => (
        <li
          key={`${step.id} ${position}`}
          className="nodrag nopan"
          data-step={step.id}
          data-landing={landing === step.id}
          draggable={isEditable}
          onDragStart={(event) => startDrag(event, { id: step.id, nestable: true })}
        >
          <Card card={step} holder={holder} />
        </li>
      ))}
      {!frame.steps.length && <li className="no-steps">Drop steps here</li>}
    </ol>
  );
}
