/** A plot of stacked bars, each of which links to its runs. */
import { useState } from "react";
import { Link } from "react-router";

const MAX_TICKS = 5;

const formatCount = (value) => value.toLocaleString("en-US");
const formatMoney = (value) =>
  `$${value.toLocaleString("en-US", value >= 0.01 || !value ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 2 })}`;
const formatAxis = (value) => value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** The least round number whose double is at least `highest`. It is the step between the grid's three lines. */
function gridStep(highest, isWhole) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest / 2, isWhole ? 1 : 1e-9)));
  const steps = [1, 1.5, 2, 3, 4, 5, 7.5, 10].map((factor) => factor * power);
  return steps.find((step) => step * 2 >= highest && (!isWhole || Number.isInteger(step)));
}

/**
 * Each of `bars` has a `tick` for the axis, a `title`, the `query` of its runs, and `values` by the names in `series`.
 *
 * The plot is one stop for Tab, and the arrow keys move between its bars. Series differ in pattern as well as colour.
 */
export function BarChart({ title, bars, series, isMoney = false }) {
  const [focused, setFocused] = useState(Number.POSITIVE_INFINITY);
  const [isTable, setIsTable] = useState(false);
  const format = isMoney ? formatMoney : formatCount;
  const columns = bars.map((bar) => {
    const href = `/runs?${bar.query}`;
    const parts = series.map((name) => ({
      name,
      value: bar.values[name],
      href: isMoney ? href : `${href}&status=${name}`,
    }));
    return { ...bar, href, parts, total: parts.reduce((sum, part) => sum + part.value, 0) };
  });
  const highest = Math.max(0, ...columns.map((column) => column.total));
  const step = gridStep(highest, !isMoney);
  const current = Math.min(focused, columns.length - 1);
  const tickEvery = Math.ceil(columns.length / MAX_TICKS);

  const moveFocus = (event) => {
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: columns.length - 1 }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.currentTarget.querySelectorAll(".whole-bar")[next]?.focus();
  };

  const axis = [2, 1, 0].map((line) => (isMoney ? "$" : "") + formatAxis(line * step));
  const axisLength = Math.max(...axis.map((label) => label.length));
  const plot = (
    <div className="plot" style={/** @type {React.CSSProperties} */ ({ "--axis-length": axisLength })}>
      <div className="grid-lines" aria-hidden="true">
        {axis.map((label) => (
          <span key={label}>{label}</span>
        ))}
      </div>
      <ol onKeyDown={moveFocus}>
        {columns.map((column, index) => (
          <li key={column.query} data-side={index < columns.length / 2 ? "start" : "end"}>
            <Link
              to={column.href}
              className="whole-bar"
              tabIndex={index === current ? 0 : -1}
              aria-label={`${column.title}: ${describe(column, format, isMoney)}`}
              onFocus={() => setFocused(index)}
            />
            <Bar column={column} top={2 * step} format={format} hasTick={index % tickEvery === 0} />
          </li>
        ))}
      </ol>
    </div>
  );
  return (
    <section className="panel chart" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {highest > 0 && (
          <button type="button" className="link" onClick={() => setIsTable(!isTable)}>
            {isTable ? "Show as a plot" : "Show as a table"}
          </button>
        )}
      </header>
      {highest === 0 && <p className="no-figures">Nothing was spent.</p>}
      {highest > 0 && (isTable ? <Table columns={columns} series={series} format={format} /> : plot)}
      {!isMoney && !isTable && <Legend series={series} />}
    </section>
  );
}

function describe({ total, parts }, format, isMoney) {
  const present = parts.filter((part) => part.value).map((part) => `${format(part.value)} ${part.name}`);
  return isMoney ? format(total) : present.join(", ") || "no runs";
}

/** What is drawn of one bar. Its link's label says the same, so this is only for the eye and the pointer. */
function Bar({ column, top, format, hasTick }) {
  const present = column.parts.filter((part) => part.value);
  return (
    <div className="bar" aria-hidden="true">
      {present.map(({ name, value, href }) => (
        <Link key={name} to={href} tabIndex={-1} data-series={name} style={{ height: `${(100 * value) / top}%` }} />
      ))}
      {hasTick && <span className="tick">{column.tick}</span>}
      <div className="bar-tip">
        <strong>{column.title}</strong>
        {present.map(({ name, value }) => (
          <span key={name}>
            <i data-series={name} /> {name} <b>{format(value)}</b>
          </span>
        ))}
        {present.length === 0 && <span>{format(0)}</span>}
      </div>
    </div>
  );
}

function Legend({ series }) {
  return (
    <div className="legend" aria-hidden="true">
      {series.map((name) => (
        <span key={name}>
          <i data-series={name} /> {name}
        </span>
      ))}
    </div>
  );
}

function Table({ columns, series, format }) {
  return (
    <div className="figures-frame">
      <table className="grid-table figures">
        <thead>
          <tr>
            {["started", ...series].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {columns
            .filter((column) => column.total)
            .map(({ query, title, parts }) => (
              <tr key={query}>
                <th scope="row">{title}</th>
                {parts.map(({ name, value, href }) => (
                  <td key={name} data-counts={name}>
                    {value ? <Link to={href}>{format(value)}</Link> : <span>{format(0)}</span>}
                  </td>
                ))}
              </tr>
            ))}
        </tbody>
      </table>
    </div>
  );
}
