import { ChevronDown, ChevronUp, RotateCw, Square, UserCheck } from "lucide-react";
import { useState } from "react";
import { RunDetail, StatePanel, StepDetail } from "./Details.jsx";
import { canResume, currentStep, placeOf, statusOf, waitingSteps, workedSeconds } from "./fold.js";
import { duration, joined, stepFigures, turnOf, usage, verbFor } from "./format.js";
import { StatusIcon } from "./StatusIcon.jsx";
import { useRunFeed, useWholeRun } from "./store.js";

const ROWS = 200;

export function RunPanel({
  runId,
  seq,
  heldUp,
  within,
  selected,
  onSelect,
  onMilestone,
  onReview,
  onStop,
  onResume,
  children,
}) {
  useRunFeed(runId, seq, onMilestone);
  const run = useWholeRun();
  const [isFolded, setIsFolded] = useState(false);
  // A step chosen in the timeline shows until another node is selected on the canvas.
  const [chosen, setChosen] = useState({});
  const step =
    (chosen.selected === selected && run.steps.get(chosen.path)) || currentStep(run, placeOf(within, selected));
  const [waiting] = waitingSteps(run);
  const Chevron = isFolded ? ChevronUp : ChevronDown;
  const choose = (choice) => {
    const node = choice.within === within ? choice.node : "";
    setChosen({ path: choice.path, selected: node });
    onSelect(node);
  };
  return (
    <section className="run-panel" aria-label="Run">
      <header>
        <output className="status" data-status={run.status} aria-label="Run status">
          {run.status ?? "starting"}
        </output>
        {run.rehearsal && <span className="tag">Rehearsal</span>}
        <small>{joined([`Run ${runId}`, duration(workedSeconds(run)), ...usage(run.tokens, run.cost)])}</small>
        {waiting && (
          <Action
            icon={UserCheck}
            label={verbFor(waiting.interrupt)}
            isMain
            onClick={() => onReview(waiting.interrupt.id)}
          />
        )}
        {canResume(run) && <Action icon={RotateCw} label="Resume" isMain onClick={() => onResume()} />}
        {["running", "paused"].includes(run.status) && <Action icon={Square} label="Stop" onClick={() => onStop()} />}
        <button
          type="button"
          className="button quiet square"
          aria-label="Steps and details"
          aria-expanded={!isFolded}
          onClick={() => setIsFolded(!isFolded)}
        >
          <Chevron size={16} aria-hidden="true" />
        </button>
        {children}
      </header>
      {heldUp && (
        <p className="callout warning" role="status">
          {heldUp}
        </p>
      )}
      {run.notices.slice(-2).map((notice) => (
        <p key={notice} className="callout warning">
          {notice}
        </p>
      ))}
      {!isFolded && (
        <div className="run-body">
          <Timeline run={run} current={step} onChoose={choose} />
          {step ? <StepDetail run={run} step={step} onChoose={choose} /> : <RunDetail run={run} />}
          {run.state.size > 0 && <StatePanel state={run.state} />}
        </div>
      )}
    </section>
  );
}

function Action({ icon: Icon, label, isMain, onClick }) {
  return (
    <button type="button" className={isMain ? "button small primary" : "button small"} onClick={onClick}>
      <Icon size={14} aria-hidden="true" />
      {label}
    </button>
  );
}

function Timeline({ run, current, onChoose }) {
  const [shown, setShown] = useState(ROWS);
  const steps = nested(run);
  return (
    <nav className="timeline" aria-label="Steps">
      <button type="button" aria-current={!current} onClick={() => onChoose({})}>
        <span>Input and output of the run</span>
      </button>
      {steps.slice(0, shown).map(([step, depth]) => (
        <button
          key={step.path}
          type="button"
          aria-current={step === current}
          style={{ "--depth": depth }}
          onClick={() => onChoose(step)}
        >
          <StatusIcon status={statusOf(run, step)} />
          <span>
            {step.node}
            <small> {turnOf(step).label}</small>
            {step.port && step.port !== "out" && <small> → {step.ports.join(", ")}</small>}
          </span>
          <small>{stepFigures(step, { withCost: false })}</small>
        </button>
      ))}
      {steps.length > shown && (
        <button type="button" onClick={() => setShown(shown + ROWS)}>
          <span>Show more of {steps.length.toLocaleString()} steps</span>
        </button>
      )}
    </nav>
  );
}

/** Steps in the order in which they began, except that those of one frame stay together under it, item by item. */
function nested(run) {
  const inside = Map.groupBy(run.steps.values(), ({ path }) => path.slice(0, Math.max(path.lastIndexOf("/"), 0)));
  const under = (path, depth) =>
    (inside.get(path) ?? [])
      .map((step) => [turnOf(step).item ?? 0, step])
      .sort(([one], [other]) => one - other)
      .flatMap(([, step]) => [[step, depth], ...under(step.path, depth + 1)]);
  return under("", 0);
}
