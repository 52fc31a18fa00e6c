/** An evaluation's rows, with the variants' outputs side by side. */
/** @import { ResultView, RowView, VariantSummary } from "#server" */
import { Check, ChevronLeft, ChevronRight, TriangleAlert, X } from "lucide-react";
import { Link } from "react-router";
import { capitalized, countRows, formatLabel } from "./format.js";

export const NO_FILTER = { show: "", variant: "", scorer: "", expected: "", predicted: "", page: "" };

const CELLS_SHOWN = 4;
const SHOWN = {
  "": "All rows",
  changed: "Changed rows",
  wrong: "Rows short of a full score",
  failed: "Rows that failed",
  unscored: "Rows on which a scorer failed",
};

/**
 * A page of the rows, under their filter.
 * @param {{ rows: { items: RowView[] } & Record<string, any>, variants: VariantSummary[] } & Record<string, any>} props
 */
export function Rows({ ref, rows: { total, offset, limit, items }, variants, params, onNarrow, onPage }) {
  const turn = (step) => onPage(String(offset / limit + 1 + step));
  const isMixed = variants.length > 1 && !params.show;
  return (
    <section ref={ref} className="stack compared-rows" aria-label="Rows" tabIndex={-1}>
      <header>
        <h3>
          {countRows(total)}
          {isMixed && <small>changed ones first</small>}
        </h3>
        <Filter {...{ variants, params, onNarrow }} />
      </header>
      {total === 0 ? (
        <p className="callout">No row matches.</p>
      ) : (
        <table className="grid-table">
          <thead>
            <tr>
              <th>Row</th>
              {[...variants.entries()].map(([position, { name }]) => (
                <th key={position} data-variant={position % 5}>
                  <span className="variant">{capitalized(name)}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {items.map((row) => (
              <Row key={row.number} row={row} variants={variants} />
            ))}
          </tbody>
        </table>
      )}
      {total > limit && (
        <nav className="actions" aria-label="Pages">
          <small>
            {(offset + 1).toLocaleString()} to {(offset + items.length).toLocaleString()} of {total.toLocaleString()}
          </small>
          <button type="button" className="button small" disabled={!offset} onClick={() => turn(-1)}>
            <ChevronLeft size={16} aria-hidden="true" />
            Earlier rows
          </button>
          <button type="button" className="button small" disabled={offset + limit >= total} onClick={() => turn(1)}>
            Later rows
            <ChevronRight size={16} aria-hidden="true" />
          </button>
        </nav>
      )}
    </section>
  );
}

/** The menu of filters. One that a figure or a cell has set is in it while it holds. */
function Filter({ variants, params, onNarrow }) {
  const [first, ...others] = variants;
  const general = Object.keys(SHOWN).filter((show) => show !== "changed" || others.length > 0);
  const filters = [
    ...general.map((show) => ({ show })),
    ...others.flatMap((_, index) => ["worse", "better"].map((show) => ({ show, variant: String(index + 1) }))),
    params,
  ].map((filter) => ({ ...NO_FILTER, ...filter, page: "" }));
  const titleOf = ({ show, variant, scorer, expected, predicted }) => {
    const name = variants[variant]?.name;
    if (expected && predicted)
      return `${formatLabel(expected.slice(1))} answered as ${formatLabel(predicted.slice(1))} by ${name ?? first.name}`;
    const [winner, loser] = show === "better" ? [name, first.name] : [first.name, name];
    const title = ["better", "worse"].includes(show)
      ? `Better in ${winner ?? "another"} than in ${loser ?? "another"}`
      : `${SHOWN[show] ?? SHOWN[""]}${name ? ` in ${name}` : ""}`;
    return scorer && Object.keys(first.scores).length > 1 ? `${title}, by ${scorer}` : title;
  };
  const byTitle = new Map(filters.map((filter) => [titleOf(filter), filter]));
  return (
    <select aria-label="Show" value={titleOf(params)} onChange={({ target }) => onNarrow(byTitle.get(target.value))}>
      {[...byTitle.keys()].map((title) => (
        <option key={title} value={title}>
          {title}
        </option>
      ))}
    </select>
  );
}

/**
 * One row of the dataset, and what each variant made of it.
 * @param {{ row: RowView, variants: VariantSummary[] }} props
 */
function Row({ row: { number, input, cells, is_changed: isChanged, results }, variants }) {
  const list = (some) =>
    some.map(([name, text]) => (
      <p key={name} className="cell">
        <span>{name}:</span> {text}
      </p>
    ));
  return (
    <tr>
      <td>
        <small>
          Row {number}
          {isChanged && <span className="tag">changed</span>}
        </small>
        {input && <p>{input}</p>}
        {list(cells.slice(0, CELLS_SHOWN))}
        {cells.length > CELLS_SHOWN && (
          <details>
            <summary>More columns</summary>
            {list(cells.slice(CELLS_SHOWN))}
          </details>
        )}
      </td>
      {[...results.entries()].map(([position, result]) => (
        <td key={position} data-variant={position % 5}>
          <small className="variant">{capitalized(variants[position].name)}</small>
          <Result result={result} variant={variants[position]} number={number} />
        </td>
      ))}
    </tr>
  );
}

/**
 * An output, or the failure in its place, with its scores and a link to its run.
 * @param {{ result: ResultView, variant: VariantSummary, number: number }} props
 */
function Result({ result: { run, output, error, scores }, variant, number }) {
  const remarks = error ? [] : scores.filter((score) => score.error || score.reason || score.run);
  return (
    <>
      <div className="chips">
        {scores.map((score) => (
          <Score key={score.name} {...score} isBinary={variant.scores[score.name].binary} />
        ))}
        {run && (
          <Link className="link" to={`/runs/${run}`} aria-label={`Run of row ${number} in ${variant.name}`}>
            Run
          </Link>
        )}
      </div>
      {error ? <p className="callout error">{error}</p> : <p>{output || <span className="muted">Empty text</span>}</p>}
      {remarks.map((score) => (
        <small key={score.name} className={score.error ? "remark warning" : "remark"}>
          {score.name}: {score.error || score.reason}{" "}
          {score.run && <Link to={`/runs/${score.run}`}>The judge’s run</Link>}
        </small>
      ))}
    </>
  );
}

/** One score, by its icon as well as its colour. */
function Score({ name, value, error, isBinary }) {
  const [Icon, tone, word] = error
    ? [TriangleAlert, "warning", "not scored"]
    : value === 1
      ? [Check, "success", "passed"]
      : [X, "error", "not passed"];
  if (!error && !isBinary) return <span className="tag">{`${name} ${value.toFixed(2)}`}</span>;
  return (
    <span className={`status ${tone}`} role="img" aria-label={`${name}: ${word}`}>
      <Icon size={12} aria-hidden="true" />
      {name}
    </span>
  );
}
