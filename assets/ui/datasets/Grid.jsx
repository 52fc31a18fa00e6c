/** The editable grid of a dataset's rows. */
import { ChevronDown, Eraser, LogIn, Pencil, Trash2 } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "react-router";
import { Popover } from "../Popover.jsx";
import { cellOf, inWords, modelFor, needsForm, typedValue } from "./cells.js";

const SHOWN_LENGTH = 600; // of a cell, which shows a few lines
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** A page of rows. It is one stop for Tab, and the arrow keys move between its cells. */
export function Grid({ dataset, rows, actions }) {
  const table = useRef(null);
  const [focus, setFocus] = useState([0, 0]);
  const [editing, setEditing] = useState(null); // the revision in it is the one that the user saw
  const { columns, revision } = dataset;
  const active = [Math.min(focus[0], rows.length - 1), Math.min(focus[1], columns.length)];

  const begin = (row, column) => {
    const edit = { row, column, revision, value: modelFor(row, column, rows) };
    if (needsForm(edit.value)) actions.openForm(edit);
    else setEditing(edit);
  };
  const finish = (text) => {
    setEditing(null);
    if (text !== null && text !== inWords(cellOf(editing.row, editing.column)))
      actions.save({ ...editing, value: typedValue(text, editing.value) });
  };
  const onKeyDown = (event) => {
    const cell = event.target;
    if (cell.tagName !== "TD") return;
    const [down, right] = MOVES[event.key] ?? [];
    if (down !== undefined) table.current.tBodies[0].rows[active[0] + down]?.cells[active[1] + 1 + right]?.focus();
    else if (["Enter", "F2"].includes(event.key)) (cell.querySelector("a, button") ?? cell).click();
    else return;
    event.preventDefault();
  };
  const cellProps = (y, x) => ({
    tabIndex: y === active[0] && x === active[1] ? 0 : -1,
    onFocus: () => setFocus([y, x]),
  });
  return (
    <div className="dataset-grid">
      {/* biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: this is ARIA's pattern for a data grid */}
      <table ref={table} role="grid" aria-label="Rows" onKeyDown={onKeyDown}>
        <thead>
          <tr>
            <th scope="col" aria-label="Row">
              #
            </th>
            {columns.map((column) => (
              <th key={column} scope="col">
                <ColumnMenu column={column} isInput={column === dataset.input_column} actions={actions} />
              </th>
            ))}
            <th scope="col" aria-label="Actions" />
          </tr>
        </thead>
        <tbody>
          {rows.map((row, y) => (
            <tr key={row.id}>
              <th scope="row">{row.number}</th>
              {columns.map((column, x) => {
                const value = cellOf(row, column);
                const isEdited = editing?.row.id === row.id && editing.column === column;
                const isRun = column === "run" && dataset.flow && typeof value === "string" && /^\w+$/.test(value);
                return (
                  // biome-ignore lint/a11y/useKeyWithClickEvents: the grid handles the keys
                  <td key={column} {...cellProps(y, x)} onClick={() => isRun || isEdited || begin(row, column)}>
                    {isEdited ? (
                      <CellInput
                        label={`${column} of row ${row.number}`}
                        text={inWords(cellOf(editing.row, column))}
                        onDone={finish}
                      />
                    ) : isRun ? (
                      <Link className="link" to={`/runs/${value}`} tabIndex={-1}>
                        {value}
                      </Link>
                    ) : (
                      <div>{inWords(value, "\n").slice(0, SHOWN_LENGTH)}</div>
                    )}
                  </td>
                );
              })}
              <td {...cellProps(y, columns.length)}>
                <button
                  type="button"
                  className="button quiet square"
                  tabIndex={-1}
                  aria-label={`Remove row ${row.number}`}
                  title="Remove this row"
                  onClick={({ detail }) => detail < 2 && actions.removeRow(row, revision)}
                >
                  <Trash2 size={14} aria-hidden="true" />
                </button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A column's heading, which opens its menu. */
function ColumnMenu({ column, isInput, actions }) {
  return (
    <Popover className="column-menu">
      <span>
        <span>{column}</span>
        {isInput && column !== "input" && <span className="tag">input</span>}
        <ChevronDown size={14} aria-hidden="true" />
      </span>
      <MenuItem icon={Pencil} onClick={() => actions.renameColumn(column)}>
        Rename the column
      </MenuItem>
      {!isInput && (
        <MenuItem icon={LogIn} onClick={() => actions.chooseInput(column)}>
          Use as the input
        </MenuItem>
      )}
      <MenuItem icon={Eraser} onClick={() => actions.removeColumn(column)}>
        Remove the column
      </MenuItem>
    </Popover>
  );
}

export function MenuItem({ icon: Icon, onClick, children }) {
  return (
    <button type="button" className="button quiet" onClick={onClick}>
      <Icon size={16} aria-hidden="true" />
      {children}
    </button>
  );
}

/** A cell's text while it is edited. `onDone` gets the text, or null after Escape. */
function CellInput({ label, text, onDone }) {
  const input = useRef(null);
  const isCancelled = useRef(false);
  useEffect(() => {
    input.current.focus();
    input.current.setSelectionRange(text.length, text.length);
  }, [text]);
  const onKeyDown = (event) => {
    if (event.nativeEvent.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)))
      return;
    event.preventDefault();
    isCancelled.current = event.key === "Escape";
    input.current.closest("td").focus();
  };
  // A textarea turns CRLF into LF, which is no edit.
  const onBlur = ({ target }) =>
    onDone(isCancelled.current || target.value === text.replace(/\r\n?/g, "\n") ? null : target.value);
  return <textarea ref={input} aria-label={label} rows={1} defaultValue={text} {...{ onKeyDown, onBlur }} />;
}
