/** The variants side by side: their scores, and their failures, cost and time. */
/** @import { ErrorCount, VariantSummary } from "#server" */
import { formatDuration } from "../run/format.js";
import { capitalized, countRows, formatCost, formatScore } from "./format.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];

/**
 * One scorer: each variant's mean and 95% interval on one axis, and how the others differ from the first.
 * @param {{ scorer: string, variants: VariantSummary[] } & Record<string, any>} props
 */
export function Scores({ scorer, variants, isFinal, onFilter }) {
  const [first, ...others] = variants;
  const isBinary = variants.every(({ scores }) => scores[scorer].binary);
  const format = (value) => formatScore(value, isBinary);
  return (
    <section className="panel scores" aria-label={`Score ${scorer}`}>
      <header>
        <h3>{scorer}</h3>
        <small>{isFinal ? "Mean" : "Mean so far"}, with its 95% interval</small>
      </header>
      <ul className="intervals">
        {[...variants.entries()].map(([position, { name, scores }]) => {
          const { mean, low, high } = scores[scorer];
          const style = /** @type {React.CSSProperties} */ ({ "--low": low, "--mean": mean, "--high": high });
          return (
            <li key={position} data-variant={position % 5}>
              <span className="variant">{capitalized(name)}</span>
              <span className="interval" style={style} />
              <span className="figure">
                <strong>{format(mean)}</strong>{" "}
                <small>
                  {format(low)} to {format(high)}
                </small>
              </span>
            </li>
          );
        })}
        <li aria-hidden="true">
          <small className="axis">
            {TICKS.map((tick) => (
              <span key={tick}>{isBinary ? `${tick * 100}%` : tick}</span>
            ))}
          </small>
        </li>
      </ul>
      {isFinal &&
        [...others.entries()].map(([index, other]) => (
          <Verdict key={index} {...{ scorer, first, other, onFilter }} variant={String(index + 1)} />
        ))}
      {[...variants.entries()].map(([position, { name, scores }]) => (
        <Failures
          key={position}
          title={`The scorer failed on ${countRows(scores[scorer].failed)} of ${name}, counted as 0.`}
          errors={scores[scorer].errors}
          onShow={() => onFilter({ show: "unscored", variant: String(position), scorer })}
        />
      ))}
    </section>
  );
}

/**
 * Whether the difference between the first variant and another could be chance.
 * @param {{ first: VariantSummary, other: VariantSummary } & Record<string, any>} props
 */
function Verdict({ scorer, first, other, variant, onFilter }) {
  const { better, worse, could_be_chance: couldBeChance, p } = other.against_first[scorer];
  const isAhead = first.scores[scorer].mean > other.scores[scorer].mean;
  const figure = p < 0.001 ? "p < 0.001" : `p = ${Number(p.toPrecision(2))}`;
  const [headline, chance] = !couldBeChance
    ? [`${first.name} is ${isAhead ? "better" : "worse"} than ${other.name}.`, "is unlikely to be"]
    : better + worse
      ? [`${first.name} is not clearly better or worse than ${other.name}.`, "could be"]
      : [`${first.name} and ${other.name} score the same on every row.`];
  const tone = couldBeChance ? "" : isAhead ? "success" : "error";
  const link = (count, show, name) =>
    count > 0 && (
      <button type="button" className="button small" onClick={() => onFilter({ show, variant, scorer })}>
        {countRows(count)} better in {name}
      </button>
    );
  return (
    <div className={`callout finding ${tone}`}>
      <div>
        <strong>{capitalized(headline)}</strong>
        {chance && (
          <p>
            The difference {chance} chance ({figure}).
          </p>
        )}
      </div>
      {link(worse, "worse", first.name)}
      {link(better, "better", other.name)}
    </div>
  );
}

/**
 * Each variant's failed rows, cost and time.
 * @param {{ variants: VariantSummary[], onFilter: (filter: object) => void }} props
 */
export function VariantTable({ variants, onFilter }) {
  return (
    <section className="stack" aria-label="Variants">
      <table className="grid-table variant-table">
        <thead>
          <tr>
            {["Variant", "Failed rows", "Cost", "Median time"].map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...variants.entries()].map(([position, { name, rows, failed, cost, judging_cost: judging, seconds }]) => (
            <tr key={position} data-variant={position % 5}>
              <td>
                <span className="variant">{capitalized(name)}</span>
              </td>
              <td>
                {failed.toLocaleString()} of {rows.toLocaleString()}
              </td>
              <td>
                {formatCost(cost)}
                {judging > 0 && <small> and {formatCost(judging)} for judging</small>}
              </td>
              <td>{formatDuration(seconds)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {[...variants.entries()].map(([position, { name, failed, errors }]) => (
        <Failures
          key={position}
          title={`${countRows(failed)} of ${name} failed, and scored 0.`}
          errors={errors}
          onShow={() => onFilter({ show: "failed", variant: String(position) })}
        />
      ))}
    </section>
  );
}

/**
 * The commonest messages of some failures. Nothing, if there are none.
 * @param {{ title: string, errors: ErrorCount[], onShow: () => void }} props
 */
function Failures({ title, errors, onShow }) {
  if (!errors.length) return null;
  return (
    <div className="callout finding warning">
      <div>
        <strong>{title}</strong>
        {errors.map(({ message, count }) => (
          <p key={message}>
            {count.toLocaleString()} × {message}
          </p>
        ))}
      </div>
      <button type="button" className="button small" onClick={onShow}>
        Show these rows
      </button>
    </div>
  );
}
