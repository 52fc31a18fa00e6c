/** Confusion matrices: how often each right label got each answer. */
import { memo } from "react";
import { useStableCallback } from "../hooks.js";
import { capitalized, countRows, formatLabel } from "./format.js";

const MISTAKES_LISTED = 10;
const MAX_ROOMY_LABELS = 10;
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** One variant's matrix for each scorer that compares labels, beside its commonest mistakes. */
export function ConfusionMatrices({ matrices: { variant, scorers }, variants, onVariant, onFilter }) {
  const show = useStableCallback((scorer, expected, predicted) =>
    onFilter({ variant: String(variant), scorer, expected: `:${expected}`, predicted: `:${predicted}` }),
  );
  return scorers.map((matrix) => (
    <section key={matrix.name} className="panel confusion" aria-label={`Confusion matrix of ${matrix.name}`}>
      <header>
        <div>
          <h3>Confusion matrix of {matrix.name}</h3>
          <small>
            {matrix.labels.length > MAX_ROOMY_LABELS && `Scroll for all ${matrix.labels.length} labels. `}A cell leads
            to its rows.
          </small>
        </div>
        {variants.length > 1 && (
          <select aria-label="Variant of the matrix" value={variant} onChange={({ target }) => onVariant(target.value)}>
            {[...variants.entries()].map(([position, { name }]) => (
              <option key={position} value={position}>
                {capitalized(name)}
              </option>
            ))}
          </select>
        )}
      </header>
      <Matrix matrix={matrix} onCell={show} />
      <Mistakes matrix={matrix} onCell={show} />
    </section>
  ));
}

/** The table. Its cells are one stop for Tab, and the arrow keys move between those that have rows. */
const Matrix = memo(
  /** @param {Record<string, any>} props */
  function Matrix({ matrix: { name, labels, cells }, onCell }) {
    const most = Math.max(...cells.map(([, , count]) => count));
    const byRow = Map.groupBy(cells, ([row]) => row);
    const columns = [...labels.keys()];
    const move = (event) => {
      if (!STEPS[event.key]) return;
      event.preventDefault();
      const buttons = [...event.currentTarget.closest("table").querySelectorAll("button")];
      buttons[buttons.indexOf(event.currentTarget) + STEPS[event.key]]?.focus();
    };
    const cell = (found) => {
      const [row, column, count] = found;
      const title = `${formatLabel(labels[row])} answered as ${formatLabel(labels[column])}: ${countRows(count)}`;
      return (
        <button
          type="button"
          className={row === column ? "success" : "error"}
          style={/** @type {React.CSSProperties} */ ({ "--share": Math.sqrt(count / most) })}
          title={title}
          aria-label={title}
          tabIndex={found === cells[0] ? 0 : -1}
          onKeyDown={move}
          onClick={() => onCell(name, labels[row], labels[column])}
        >
          {count}
        </button>
      );
    };
    return (
      <div className="matrix" data-dense={labels.length > MAX_ROOMY_LABELS}>
        <table>
          <thead>
            <tr>
              <th scope="col">
                Answer →<br />
                Expected ↓
              </th>
              {columns.map((column) => (
                <th key={column} scope="col" title={labels[column]}>
                  <span>{formatLabel(labels[column])}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {[...byRow].map(([row, filled]) => (
              <tr key={row}>
                <th scope="row" title={labels[row]}>
                  <span>{formatLabel(labels[row])}</span>
                </th>
                {columns.map((column) => {
                  const found = filled.find((one) => one[1] === column);
                  return (
                    <td key={column} className={row === column ? "diagonal" : undefined}>
                      {found && cell(found)}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    );
  },
);

/** The fullest cells off the diagonal, which are hard to find among many labels. */
function Mistakes({ matrix: { name, labels, cells }, onCell }) {
  const mistakes = cells.filter(([row, column]) => row !== column).toSorted((one, other) => other[2] - one[2]);
  return (
    <div className="choices mistakes">
      <small>{mistakes.length ? "Commonest mistakes" : "No mistakes"}</small>
      {mistakes.slice(0, MISTAKES_LISTED).map(([row, column, count]) => (
        <button key={`${row} ${column}`} type="button" onClick={() => onCell(name, labels[row], labels[column])}>
          <div>
            {formatLabel(labels[row])}
            <small>answered as {formatLabel(labels[column])}</small>
          </div>
          <span className="tag">{count.toLocaleString()}</span>
        </button>
      ))}
    </div>
  );
}
