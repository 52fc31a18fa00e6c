/** The content of an evaluation's page. */
/** @import { Evaluation, VariantSummary } from "#server" */
import { Gauge, RotateCw, ShieldCheck, Square } from "lucide-react";
import { useRef } from "react";
import { Link } from "react-router";
import { TimeAgo } from "../TimeAgo.jsx";
import { ConfusionMatrices } from "./ConfusionMatrix.jsx";
import { countRows, formatCost } from "./format.js";
import { NO_FILTER, Rows } from "./Rows.jsx";
import { Scores, VariantTable } from "./Scores.jsx";

/**
 * Every figure leads to its rows. Until the evaluation has finished, the page gives no verdict.
 * @param {{ evaluation: Evaluation, variants: VariantSummary[] } & Record<string, any>} props
 */
export function Comparison({ evaluation, variants, matrices, rows, params, onNarrow, onStop, onResume, children }) {
  const rowsSection = useRef(null);
  const isFinal = evaluation.status === "done";
  const done = variants[0].rows; // which the figures cover
  const showRows = (changes) => {
    onNarrow(changes);
    rowsSection.current.focus({ preventScroll: true });
    rowsSection.current.scrollIntoView();
  };
  const filter = (wanted) => showRows({ ...NO_FILTER, ...wanted });
  return (
    <main className="page evaluation" data-final={isFinal}>
      <Header evaluation={evaluation}>{children}</Header>
      {!isFinal && <Progress {...{ evaluation, done, onStop, onResume }} />}
      {evaluation.notes.map((note) => (
        <p key={note} className="callout warning">
          {note}
        </p>
      ))}
      {done > 0 && (
        <>
          {evaluation.scorers.map((scorer) => (
            <Scores key={scorer} {...{ scorer, variants, isFinal }} onFilter={filter} />
          ))}
          <VariantTable variants={variants} onFilter={filter} />
          <ConfusionMatrices
            {...{ matrices, variants }}
            onVariant={(matrix) => onNarrow({ matrix })}
            onFilter={filter}
          />
          <Rows ref={rowsSection} {...{ rows, variants, params, onNarrow }} onPage={(page) => showRows({ page })} />
        </>
      )}
    </main>
  );
}

/**
 * What was evaluated, and what can be done next.
 * @param {{ evaluation: Evaluation, children: React.ReactNode }} props
 */
function Header({ evaluation, children }) {
  const { flow_id: flow, dataset, source, size, column, effects, created, cost, status, variants } = evaluation;
  const panel = `/flows/${flow}?panel=evaluations`;
  return (
    <header>
      <div>
        <h2>Evaluation of {variants.map(({ name }) => name).join(" against ")}</h2>
        <p className="muted">
          {countRows(size)} of {dataset ? <Link to={`/datasets/${dataset}`}>{source}</Link> : source}
          {column ? ` · input column “${column}”` : ""}
          {status === "done" && ` · ${formatCost(cost)} paid`} · <TimeAgo time={created} />
          {effects && <span className="status warning">Acts on other systems</span>}
        </p>
      </div>
      <div className="actions">
        {flow && status === "done" && (
          <>
            <Link className="button" to={`${panel}&evaluate=${dataset ?? 1}`}>
              <Gauge size={16} aria-hidden="true" />
              Evaluate again
            </Link>
            <Link className="button" to={`${panel}&gate=${dataset ?? 1}`}>
              <ShieldCheck size={16} aria-hidden="true" />
              Set a gate
            </Link>
          </>
        )}
        {children}
      </div>
    </header>
  );
}

/**
 * How far an unfinished evaluation has come, with Stop or Resume.
 * @param {{ evaluation: Evaluation } & Record<string, any>} props
 */
function Progress({ evaluation: { status, size, cost, problem }, done, onStop, onResume }) {
  const isRunning = status === "running";
  const Icon = isRunning ? Square : RotateCw;
  // The second half of a double click would undo the first.
  const act = (event) => event.detail > 1 || (isRunning ? onStop() : onResume());
  return (
    <section className="panel unfinished" aria-label="Progress">
      <span className="status" data-status={isRunning ? "running" : "paused"}>
        {status}
      </span>
      <label className="progress">
        {done.toLocaleString()} of {countRows(size)} · {formatCost(cost)} so far
        <progress value={done} max={size} />
      </label>
      <button type="button" className={isRunning ? "button" : "button primary"} onClick={act}>
        <Icon size={16} aria-hidden="true" />
        {isRunning ? "Stop" : "Resume"}
      </button>
      <small>Not finished. The figures cover only the rows that are done, and may still change.</small>
      {problem && (
        <p className="callout error" role="alert">
          {problem}
        </p>
      )}
    </section>
  );
}
