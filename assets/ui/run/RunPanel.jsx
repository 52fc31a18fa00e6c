/** The run panel, in the editor and on a run's own page. */
import { ChevronDown, ChevronUp, FlaskConical, RotateCw, Square, UserCheck, X } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { ExplainButton } from "../assistant/buttons.jsx";
import { findCard, flattenCards, reveal, useSelectedCard } from "../canvas/selection.js";
import { PinToggle } from "../debugging/controls.jsx";
import { useBreakpoint } from "../debugging/useBreakpoint.jsx";
import { afterSave, submitEditTo } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { FileScope } from "../files/FileScope.jsx";
import { replaceParams, useParam } from "../url.js";
import { agentsOf } from "./agents.js";
import { RunDetail, StatePanel, StepDetail } from "./Details.jsx";
import { activeSeconds, canResume, currentStep, isAtBreakpoint, qualifiedId, waitingSteps } from "./fold.js";
import { formatDuration, formatUsage, joinParts, reviewLabel } from "./format.js";
import { Scrubber } from "./Scrubber.jsx";
import { useRun, useRunStream, useTakenUp } from "./store.js";
import { Timeline } from "./Timeline.jsx";

const EMPTY_GRAPH = { within: "", nodes: [] };
const LISTED_PINS = 5;

/** Streams a run, and shows its status, actions, timeline and details. */
export function RunPanel({
  runId,
  flowId,
  seq,
  stallReason,
  origin,
  source,
  isQueued,
  replacedBy,
  replaces,
  graph: pinned,
  mayEdit,
  inEditor,
  onStreamEnd,
  onReview,
  onStop,
  onResume,
  onShow,
  onRerun,
  children,
}) {
  useRunStream(runId, seq, onStreamEnd);
  useTakenUp(runId, isQueued || Boolean(replacedBy));
  const run = useRun();
  const status = isQueued && !run.isReplay ? "queued" : run.status;
  const graph = draft.use(({ view }) => (inEditor ? view?.graph : pinned)) ?? EMPTY_GRAPH;
  const { within } = graph;
  const selected = useSelectedCard(graph)?.id ?? "";
  const titles = useMemo(() => new Map(flattenCards(graph.nodes).map(({ id, title }) => [id, title])), [graph]);
  const titleOf = (step) =>
    agentsOf(step)
      .map((id) => (step.within === within && titles.get(id)) || id)
      .join(" → ");
  const isLive = mayEdit && !run.isReplay;
  const rerun = (to) => onRerun({ ...to, run: runId });
  const rerunWithDraft = (to) =>
    afterSave((version) => rerun({ ...to, version: String(version) }), { snapshots: true });
  const rerunOptions = { canFork: origin !== "trial", onRerun: mayEdit && (inEditor ? rerunWithDraft : rerun) };
  const [isCollapsed, setIsCollapsed] = useState(false);
  const step =
    useSelectedStep(run, within, selected) ||
    currentStep(run, qualifiedId(within, selected)) ||
    (origin === "trial" && run.steps.values().next().value);
  const waiting = waitingSteps(run).find((one) => !isAtBreakpoint(one));
  const Chevron = isCollapsed ? ChevronUp : ChevronDown;
  const selectStep = (choice) => {
    reveal(choice.within === within ? findCard(graph, "id", choice.node)?.key : "");
    replaceParams({ step: choice.path });
  };
  const breakpoint = useBreakpoint(run, step, { isLive, onSelect: selectStep, onPassed: () => onStreamEnd() });
  const stepKey = inEditor && step?.within === within && findCard(graph, "id", step.node)?.key;
  return (
    <section className="run-panel" aria-label="Run" data-tall={!inEditor}>
      <header>
        <output className="status" data-status={status} aria-label="Run status">
          {status ?? "starting"}
        </output>
        {run.rehearsal && <span className="tag">Rehearsal</span>}
        {run.pins && (
          <span className="tag" title="These nodes gave their pinned outputs, and did not run">
            {`Pinned: ${run.pins.slice(0, LISTED_PINS).join(", ")}`}
            {run.pins.length > LISTED_PINS && ` and ${run.pins.length - LISTED_PINS} more`}
          </span>
        )}
        {origin === "evaluation" && (
          <span className="tag" title="An evaluation started it. It asks nobody">
            Part of an evaluation
          </span>
        )}
        {origin === "authoring" && (
          <span className="tag" title="A model tried its draft. It acts on nothing, and asks nobody">
            Started by a model
          </span>
        )}
        {source && (
          <button type="button" className="tag" title="Show the run that it came from" onClick={() => onShow(source)}>
            {origin === "trial" ? "One node alone" : "Forked"} · back to its run
          </button>
        )}
        {replaces && (
          <button type="button" className="tag" onClick={() => onShow(replaces)}>
            Replaces run {replaces}
          </button>
        )}
        {replacedBy && (
          <button type="button" className="tag" onClick={() => onShow(replacedBy)}>
            Replaced by run {replacedBy}
          </button>
        )}
        <small>{joinParts([formatDuration(activeSeconds(run)), ...formatUsage(run), `Run ${runId}`])}</small>
        {breakpoint.controls}
        {waiting && !run.isReplay && (
          <Action
            icon={UserCheck}
            label={reviewLabel(waiting.interrupt)}
            isMain
            onClick={() => onReview(waiting.interrupt.id)}
          />
        )}
        {isLive && flowId && status === "failed" && <ExplainButton flow={flowId} run={runId} inEditor={inEditor} />}
        {isLive && canResume(run) && <Action icon={RotateCw} label="Resume" isMain onClick={() => onResume()} />}
        {isLive && flowId && origin !== "trial" && ["completed", "failed"].includes(status) && (
          <Action
            icon={FlaskConical}
            label="Save as a test"
            onClick={() => submitEditTo(flowId, "add test", { run: runId })}
          />
        )}
        {isLive && ["queued", "running", "paused"].includes(status) && (
          <Action icon={Square} label="Stop" onClick={() => onStop()} />
        )}
        {children}
        <button
          type="button"
          className="button quiet square"
          aria-label="Steps and details"
          aria-expanded={!isCollapsed}
          onClick={() => setIsCollapsed(!isCollapsed)}
        >
          <Chevron size={16} aria-hidden="true" />
        </button>
        {inEditor && (
          <button
            type="button"
            className="button quiet square"
            aria-label="Hide this run"
            title="Hide this run"
            onClick={() => onShow("")}
          >
            <X size={16} aria-hidden="true" />
          </button>
        )}
      </header>
      {!inEditor && <Scrubber run={run} />}
      {stallReason && (
        <p className="callout warning" role="status">
          {stallReason}
        </p>
      )}
      {run.notices.slice(-2).map((notice) => (
        <p key={notice} className="callout warning">
          {notice}
        </p>
      ))}
      {!isCollapsed && (
        <div className="run-body">
          <Timeline run={run} current={step} isWhole={origin !== "trial"} titleOf={titleOf} onSelect={selectStep} />
          {breakpoint.detail || (
            <FileScope run={run.id}>
              {step ? (
                <StepDetail
                  key={`${runId} ${step.path}`}
                  rerunOptions={rerunOptions}
                  run={run}
                  step={step}
                  onSelect={selectStep}
                >
                  {stepKey && <PinToggle nodeKey={stepKey} run={runId} step={step} />}
                </StepDetail>
              ) : (
                <RunDetail run={run} />
              )}
              {run.state.size > 0 && <StatePanel state={run.state} />}
            </FileScope>
          )}
        </div>
      )}
    </section>
  );
}

/** The step that is selected in the timeline, until another node is selected on the canvas. */
function useSelectedStep(run, within, selected) {
  const step = run.steps.get(useParam("step"));
  const nodes = step?.within === within ? agentsOf(step) : [];
  const last = useRef(selected);
  useEffect(() => {
    if (step && selected !== last.current && !nodes.includes(selected)) replaceParams({ step: "" });
    last.current = selected;
  });
  return (!selected || nodes.includes(selected)) && step;
}

/** A button in the panel's header. */
function Action({ icon: Icon, label, isMain = false, onClick }) {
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
