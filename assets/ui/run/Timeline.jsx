import { memo, useState } from "react";
import { useStable } from "../hooks.js";
import { statusOf, workedSeconds } from "./fold.js";
import { stepFigures, turnOf } from "./format.js";
import { StatusIcon } from "./StatusIcon.jsx";

const ROWS = 200;

/** Each step's bar shows when it worked. Pauses are left out of the scale, or they would dwarf all else. */
export function Timeline({ run, current, isWhole, titleOf, onChoose }) {
  const [shown, setShown] = useState(ROWS);
  const choose = useStable(onChoose);
  const steps = nested(run);
  const worked = Math.max(workedSeconds(run), 0.001);
  // A new scale draws every row anew, so while the run goes on it only ever doubles.
  const total = run.status === "running" && !run.isReplay ? 2 ** Math.ceil(Math.log2(worked)) : worked;
  return (
    <nav className="timeline" aria-label="Steps" style={{ "--total": total }}>
      {isWhole && (
        <button type="button" aria-current={!current} onClick={() => onChoose({})}>
          <span>Input and output of the run</span>
        </button>
      )}
      {steps.slice(0, shown).map(([step, depth]) => (
        <Row
          key={step.path}
          {...{ step, depth, choose }}
          title={titleOf(step)}
          status={statusOf(run, step)}
          isCurrent={step === current}
        />
      ))}
      {steps.length > shown && (
        <button type="button" onClick={() => setShown(shown + ROWS)}>
          <span>Show more of {steps.length.toLocaleString()} steps</span>
        </button>
      )}
    </nav>
  );
}

const Row = memo(({ step, depth, title, status, isCurrent, choose }) => (
  <button type="button" aria-current={isCurrent} style={{ "--depth": depth }} onClick={() => choose(step)}>
    <StatusIcon status={status} />
    <span>
      {title}
      <small> {turnOf(step).label}</small>
      {step.port && step.port !== "out" && <small> → {step.ports.join(", ")}</small>}
    </span>
    <small>{stepFigures(step)}</small>
    <i
      className="bar"
      data-kind={step.kind}
      data-reused={step.inherited}
      style={{ "--from": step.from, "--to": step.to ?? "var(--total)" }}
    />
  </button>
));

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
