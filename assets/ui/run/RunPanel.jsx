import { ChevronDown, ChevronUp, FlaskConical, RotateCw, Square, UserCheck } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { replaceParams, useParam } from "../address.js";
import { cardWith, everyCard, reveal, useSelectedCard } from "../canvas/selection.js";
import { afterEdits, postTo } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { agentsOf } from "./agents.js";
import { RunDetail, StatePanel, StepDetail } from "./Details.jsx";
import { canResume, currentStep, placeOf, waitingSteps, workedSeconds } from "./fold.js";
import { duration, joined, usage, verbFor } from "./format.js";
import { Scrubber } from "./Scrubber.jsx";
import { useRunFeed, useWholeRun } from "./store.js";
import { Timeline } from "./Timeline.jsx";

const NO_PICTURE = { within: "", nodes: [] };

export function RunPanel({
  runId,
  flowId,
  seq,
  heldUp,
  origin,
  source,
  picture: pinned,
  mayEdit,
  inEditor,
  onMilestone,
  onReview,
  onStop,
  onResume,
  onShow,
  onGoBack,
  children,
}) {
  useRunFeed(runId, seq, onMilestone);
  const run = useWholeRun();
  const picture = draft.use(({ view }) => (inEditor ? view?.picture : pinned)) ?? NO_PICTURE;
  const { within } = picture;
  const selected = useSelectedCard(picture)?.id ?? "";
  const titles = useMemo(() => new Map(everyCard(picture.nodes).map(({ id, title }) => [id, title])), [picture]);
  const titleOf = (step) =>
    agentsOf(step)
      .map((id) => (step.within === within && titles.get(id)) || id)
      .join(" → ");
  const isLive = mayEdit && !run.isReplay;
  const goBack = (to) => onGoBack({ ...to, run: runId });
  const goBackWithDraft = (to) => afterEdits((version) => goBack({ ...to, version: String(version) }), { keeps: true });
  const goingBack = { canFork: origin !== "trial", onGoBack: mayEdit && (inEditor ? goBackWithDraft : goBack) };
  const [isFolded, setIsFolded] = useState(false);
  const step =
    useChosenStep(run, within, selected) ||
    currentStep(run, placeOf(within, selected)) ||
    (origin === "trial" && run.steps.values().next().value);
  const [waiting] = waitingSteps(run);
  const Chevron = isFolded ? ChevronUp : ChevronDown;
  const choose = (choice) => {
    reveal(choice.within === within ? cardWith(picture, "id", choice.node)?.key : "");
    replaceParams({ step: choice.path });
  };
  return (
    <section className="run-panel" aria-label="Run" data-tall={!inEditor}>
      <header>
        <output className="status" data-status={run.status} aria-label="Run status">
          {run.status ?? "starting"}
        </output>
        {run.rehearsal && <span className="tag">Rehearsal</span>}
        {source && (
          <button type="button" className="tag" title="Show the run that it came from" onClick={() => onShow(source)}>
            {origin === "trial" ? "One node alone" : "Forked"} · back to its run
          </button>
        )}
        <small>{joined([`Run ${runId}`, duration(workedSeconds(run)), ...usage(run)])}</small>
        {waiting && !run.isReplay && (
          <Action
            icon={UserCheck}
            label={verbFor(waiting.interrupt)}
            isMain
            onClick={() => onReview(waiting.interrupt.id)}
          />
        )}
        {isLive && canResume(run) && <Action icon={RotateCw} label="Resume" isMain onClick={() => onResume()} />}
        {isLive && flowId && origin !== "trial" && ["completed", "failed"].includes(run.status) && (
          <Action
            icon={FlaskConical}
            label="Save as a test"
            onClick={() => postTo(flowId, "add test", { run: runId })}
          />
        )}
        {isLive && ["running", "paused"].includes(run.status) && (
          <Action icon={Square} label="Stop" onClick={() => onStop()} />
        )}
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
      {!inEditor && <Scrubber run={run} />}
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
          <Timeline run={run} current={step} isWhole={origin !== "trial"} titleOf={titleOf} onChoose={choose} />
          {step ? (
            <StepDetail key={`${runId} ${step.path}`} goingBack={goingBack} run={run} step={step} onChoose={choose} />
          ) : (
            <RunDetail run={run} />
          )}
          {run.state.size > 0 && <StatePanel state={run.state} />}
        </div>
      )}
    </section>
  );
}

/** The step that was chosen in the timeline. It shows until the selection on the canvas moves away from it. */
function useChosenStep(run, within, selected) {
  const step = run.steps.get(useParam("step"));
  const nodes = step?.within === within ? agentsOf(step) : [];
  const last = useRef(selected);
  useEffect(() => {
    if (step && selected !== last.current && !nodes.includes(selected)) replaceParams({ step: "" });
    last.current = selected;
  });
  return (!selected || nodes.includes(selected)) && step;
}

function Action({ icon: Icon, label, isMain, onClick }) {
  return (
    <button
      type="button"
      className={isMain ? "button small primary" : "button small"}
      aria-label={label}
      onClick={onClick}
    >
      <Icon size={14} aria-hidden="true" />
      <span className={isMain ? undefined : "optional"}>{label}</span>
    </button>
  );
}
