/** The card that shows a node, with its state in the run on screen. */
/** @import { CardView } from "#server" */
/** @import { Step } from "../run/types" */
import { ChevronRight, RotateCw, TriangleAlert } from "lucide-react";
import { ApprovalBadge } from "../datasets/ApprovalRate.jsx";
import { MarkBadges } from "../debugging/controls.jsx";
import { KindIcon } from "../KindIcon.jsx";
import { activeAgent, pendingTools, secondsWithoutOutput } from "../run/agents.js";
import { canResume, currentStep, isAtBreakpoint, qualifiedId, statusOf } from "../run/fold.js";
import { formatElapsed, formatTime, joinParts, reviewLabel, stepStats } from "../run/format.js";
import { StatusIcon } from "../run/StatusIcon.jsx";
import { useRunSelector } from "../run/store.js";
import { GateLock, gateOf, Summary, WithFacts } from "./CardSettings.jsx";
import { useCanvas } from "./context.js";
import { useOverlay } from "./overlayStore.js";
import { selection } from "./selection.js";

const STREAM_TAIL = 400;

/**
 * A node's card, on the canvas or as a step in a frame. `topLevelId` is the node on the canvas that contains it.
 * @param {{ card: CardView, topLevelId: string, isCulled?: boolean, children?: React.ReactNode }} props
 */
export function Card({ card, topLevelId, isCulled, children }) {
  const { within, isEditable, isSkipped, open, overlays } = useCanvas();
  const id = qualifiedId(within, card.id);
  const step = useRunSelector((run) => currentStep(run, id));
  const visits = useRunSelector((run) => run.paths.get(id)?.length ?? 0);
  const status = useRunSelector((run) => {
    const current = currentStep(run, id);
    if (current && activeAgent(current) !== card.id) return "done"; // it has handed off
    if (current) return statusOf(run, current);
    return isSkipped(run, topLevelId) ? "skipped" : undefined;
  });
  const isSelected = selection.use(({ keys }) => keys.includes(card.key));
  const isDropTarget = useOverlay(overlays, ({ spot }) => spot?.replaces === card.key);
  const subtitle = card.title === card.id ? card.kindTitle : card.id;
  return (
    <article
      className={card.steps ? "card frame" : "card"}
      aria-label={card.id}
      data-card={card.id}
      data-key={card.key}
      data-kind={card.kind}
      data-status={status}
      data-culled={isCulled}
      data-change={card.change}
      data-selected={isSelected || isDropTarget}
    >
      <header>
        <KindIcon icon={card.icon} kind={card.kind} />
        <div>
          <h2>{card.title}</h2>
          <small>
            {joinParts([
              visits > 1 && `${visits} visits`,
              (step && stepStats(step, { withCost: false, agent: card.id })) || subtitle,
            ])}
          </small>
        </div>
        {card.lock && <GateLock terms={card.lock} size={14} />}
        <ProblemBadge problems={card.problems} />
        {card.change && (
          <span className="status" data-status={card.change}>
            {card.change}
          </span>
        )}
        <StatusIcon status={status} />
      </header>
      {isEditable && <MarkBadges nodeKey={card.key} />}
      {isEditable && card.kind === "approval" && <ApprovalBadge step={id} />}
      <WithFacts card={card}>
        <Body card={card} step={step} />
      </WithFacts>
      <Activity card={card} step={step} />
      {step?.progress && <Progress {...step.progress} />}
      {card.opens && (
        <button type="button" className="button small card-action nodrag" onClick={() => open(card.id)}>
          Open
          <ChevronRight size={14} aria-hidden="true" />
        </button>
      )}
      {card.steps && <Steps frame={card} topLevelId={topLevelId} />}
      {children}
    </article>
  );
}

/** A warning icon that lists a node's validation problems. */
function ProblemBadge({ problems }) {
  if (!problems.length) return null;
  const text = problems.map((problem) => problem.message).join("\n");
  return (
    <span className={`problem-badge ${problems[0].severity}`} title={text}>
      <TriangleAlert size={14} role="img" aria-label={text} />
    </span>
  );
}

/**
 * A card's main text: its summary, streamed output, error, or review button.
 * @param {{ card: CardView, step?: Step }} props
 */
function Body({ card, step }) {
  const { review } = useCanvas();
  const waitSeconds = useRunSelector((run) => secondsWithoutOutput(run, step));
  if (step && activeAgent(step) !== card.id) {
    return <p className="card-text answer">{`${step.active} has the conversation`}</p>;
  }
  if (step && isAtBreakpoint(step)) return <p className="card-text answer">Stopped at a breakpoint</p>;
  if (step?.isPinned) return <p className="card-text answer">Gave its pinned output</p>;
  if (step?.status === "waiting") {
    return (
      <button
        type="button"
        className="button small card-action review nodrag"
        onClick={() => review(step.interrupt.id)}
      >
        {reviewLabel(step.interrupt)}
      </button>
    );
  }
  if (step?.status === "failed" && (step.error.node === step.node || card.opens)) return <Failure step={step} />;
  if (step?.status === "recovered")
    return <p className="card-text retrying">{`Used the fallback. ${step.error.message}`}</p>;
  if (step?.status === "running" && step.until)
    return <p className="card-text answer">{`Until ${formatTime(step.until)}`}</p>;
  if (step?.retry) return <p className="card-text retrying">{`Retrying. ${step.retry.message}`}</p>;
  if (waitSeconds) return <p className="card-text answer">{`Waiting for the model · ${formatElapsed(waitSeconds)}`}</p>;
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
  return <Summary card={card} />;
}

/**
 * Chips for a node's tools and skills, its pending tool calls, and its verdicts.
 * @param {{ card: CardView, step?: Step }} props
 */
function Activity({ card, step }) {
  const pending = step && activeAgent(step) === card.id ? pendingTools(step) : [];
  const called = (name) =>
    step?.log.some((event) => event.type === "tool_call" && [event.tool, event.arguments?.name].includes(name));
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
          {gateOf(card, name) && <GateLock terms={gateOf(card, name)} />}
          {name}
        </span>
      ))}
      {verdicts.map(({ seq, satisfactory, reason }) => (
        <span key={seq} className="status" data-status={satisfactory ? "done" : "waiting"} title={reason}>
          {satisfactory ? "✓ passed" : "↻ needs revision"}
        </span>
      ))}
      {step?.notice && <small className="warning">{step.notice}</small>}
    </div>
  );
}

/**
 * The progress bar of a loop or a map.
 * @param {Step["progress"]} event
 */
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

/**
 * A failed step's error, with a Resume button if the run can be resumed.
 * @param {{ step: Step }} props
 */
function Failure({ step }) {
  const { resume } = useCanvas();
  const isResumable = useRunSelector(canResume) && !step.port;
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

/** The nested cards of a frame, which is also a drop target. */
function Steps({ frame, topLevelId }) {
  const { overlays, isEditable, startDrag } = useCanvas();
  const dropBefore = useOverlay(overlays, ({ spot }) => (spot?.topLevelId === frame.key ? (spot.before ?? "") : null));
  return (
    <ol className="steps" data-order={frame.order} data-drop-target={dropBefore === ""}>
      {[...frame.steps.entries()].map(([position, step]) => (
        <li
          key={`${step.key} ${position}`}
          className="nodrag nopan"
          data-step={step.key}
          data-drop-target={dropBefore === step.key}
          onPointerDown={(press) =>
            isEditable && startDrag(press, { key: step.key, title: step.title, nestable: true })
          }
        >
          <Card card={step} topLevelId={topLevelId} />
        </li>
      ))}
      {!frame.steps.length && <li className="no-steps">Drop steps here</li>}
    </ol>
  );
}
