/** The page of one dataset. */
import { ChevronLeft, ChevronRight, Search } from "lucide-react";
import { Children, useEffect, useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { useTableDrop } from "../forms/FilePicker.jsx";
import { notify } from "../Notice.jsx";
import { replaceParams, useParam } from "../url.js";
import { cellOf, countOf, describeAdded } from "./cells.js";
import { call, sendTable, useResource } from "./client.js";
import { CellDialog, CollectDialog, ErrorMessage, FormDialog, NameDialog } from "./dialogs.jsx";
import { Grid } from "./Grid.jsx";
import { Toolbar } from "./Toolbar.jsx";
import { useEdits } from "./useEdits.js";

const PAGE_SIZE = 50;
const SEARCH_DELAY_MS = 250;

const pageOf = (row) => Math.max(Math.ceil(row / PAGE_SIZE), 1);
const turnTo = (page) => replaceParams({ page: page > 1 ? String(page) : "" });
const report = (error) => notify(error.message, true);

/** The dataset that the URL names. Its children are the loading view and the not-found view. */
export function DatasetPage(props) {
  const id = useLocation().pathname.split("/")[2];
  return id ? <OpenDataset key={id} id={id} {...props} /> : null;
}

function OpenDataset({ id, revision, children }) {
  const [loading, missing] = Children.toArray(children);
  const [page, search] = [Math.max(Number.parseInt(useParam("page"), 10) || 1, 1), useParam("search")];
  const query = new URLSearchParams({ limit: String(PAGE_SIZE), offset: String((page - 1) * PAGE_SIZE), search });
  const { value, error, reload } = useResource(`/datasets/${id}/rows?${query}`, revision);
  const isPastTheEnd = value && !value.rows.length && value.total > 0;
  useEffect(() => {
    if (isPastTheEnd) turnTo(pageOf(value.total));
  }, [isPastTheEnd, value]);
  if (error?.status === 404) return missing;
  return (
    <main className="page close dataset">
      <ErrorMessage text={error?.status || !value ? error?.message : ""} />
      {value ? <Content {...value} {...{ page, search, reload }} /> : !error && loading}
    </main>
  );
}

function Content({ dataset, rows, total, page, search, reload }) {
  const navigate = useNavigate();
  const edits = useEdits(dataset.id, reload);
  const { added } = useLocation().state ?? {};
  const [message, setMessage] = useState(/** @type {{ text: string, undo?: () => void }} */ ({ text: "" }));
  const [dialog, setDialog] = useState(null);
  const [cell, setCell] = useState(null);
  const onClose = () => setDialog(null);
  const showAdded = (result) => setMessage({ text: describeAdded(result) });
  const showEnd = (result) => replaceParams({ search: "", page: String(pageOf(result.rows)) });
  const onAdded = (result) => {
    showAdded(result);
    if (result.added) showEnd(result);
    reload();
  };
  useEffect(() => {
    if (added) setMessage({ text: describeAdded(added) });
    history.replaceState({ ...history.state, usr: null }, ""); // or a reload would say it again
  }, [added]);

  const columnPath = (column) => `/columns?${new URLSearchParams({ column })}`;
  const askName = (heading, action, name, onSend) =>
    setDialog(<NameDialog {...{ heading, action, name, onSend, onClose }} />);
  const confirm = (heading, action, text, onSend) =>
    setDialog(
      <FormDialog {...{ heading, action, onSend, onClose }} isDanger>
        <p>{text}</p>
      </FormDialog>,
    );
  const addRow = (cells) => edits.change("POST", "/rows", { rows: [cells] }, showEnd).catch(report);
  const actions = {
    save: (edit) => edits.setCell(edit).catch((error) => setCell({ ...edit, refusal: error.message })),
    openForm: setCell,
    addRow: () => addRow(Object.fromEntries(dataset.columns.map((column) => [column, ""]))),
    removeRow: (row, revision) => {
      const undo = () => {
        setMessage({ text: "" });
        addRow(row.cells);
      };
      edits.removeRow(row, revision).then(() => setMessage({ text: `Removed row ${row.number}.`, undo }), report);
    },
    addFile: (file) => sendTable(`/datasets/${dataset.id}/import`, file).then(onAdded, report),
    collect: () => setDialog(<CollectDialog {...{ dataset, onAdded, onClose }} />),
    addColumn: () => askName("Add a column", "Add", "", (name) => edits.change("POST", "/columns", { name })),
    renameColumn: (column) =>
      askName("Rename the column", "Rename", column, (name) => edits.change("PATCH", columnPath(column), { name })),
    chooseInput: (column) => edits.change("PATCH", "", { input_column: column }).catch(report),
    removeColumn: (column) =>
      confirm(`Remove the column “${column}”?`, "Remove", "Its cells are lost, in every row.", () =>
        edits.change("DELETE", columnPath(column)),
      ),
    rename: () => askName("Rename the dataset", "Rename", dataset.name, (name) => edits.change("PATCH", "", { name })),
    remove: () =>
      confirm(`Delete “${dataset.name}”?`, "Delete", "Its rows are lost. A gate that uses it will need another.", () =>
        call("DELETE", `/datasets/${dataset.id}`).then(() => navigate("/datasets", { replace: true })),
      ),
  };
  useTableDrop(actions.addFile, "Drop a table to add its rows");

  /** A refused edit is sent again only once the user has seen the row as it is now. */
  const saveCell = (value) =>
    edits.setCell({ ...cell, value, revision: cell.refusal ? dataset.revision : cell.revision }).then(
      () => setCell(null),
      (error) => setCell({ ...cell, value, refusal: error.message }),
    );
  const current = cell && rows.find((row) => row.id === cell.row.id);
  return (
    <>
      <Toolbar {...{ dataset, actions }} isSaving={edits.isSaving} />
      <SearchBox search={search} />
      {message.text && (
        <p className="callout line" role="status">
          <span>{message.text}</span>
          {message.undo && (
            <button type="button" className="link" onClick={message.undo}>
              Put it back, at the end
            </button>
          )}
        </p>
      )}
      <Grid key={page} {...{ dataset, actions }} rows={rows.map(edits.withPending)} />
      {!total && <p className="muted">{search ? "No row matches." : "No rows yet. Choose Add to begin."}</p>}
      {total > 0 && <Pager {...{ page, total }} />}
      {dialog}
      {cell && (
        <CellDialog
          {...cell}
          dataset={dataset.id}
          heading={`${cell.column} of row ${cell.row.number}`}
          current={current ? cellOf(current, cell.column) : undefined}
          onSend={saveCell}
          onClose={() => setCell((now) => (now === cell ? null : now))}
        />
      )}
    </>
  );
}

function SearchBox({ search }) {
  const [text, setText] = useState(search);
  useEffect(() => setText(search), [search]);
  useEffect(() => {
    const timer = text === search ? 0 : setTimeout(() => replaceParams({ search: text, page: "" }), SEARCH_DELAY_MS);
    return () => clearTimeout(timer);
  }, [text, search]);
  return (
    <div className="filters">
      <label className="search">
        <Search size={16} aria-hidden="true" />
        <input
          type="search"
          placeholder="Search the rows"
          aria-label="Search the rows"
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
      </label>
    </div>
  );
}

function Pager({ page, total }) {
  const [first, last] = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, total)];
  const turn = (to) => ({ className: "button small", "data-repeats": true, onClick: () => turnTo(to) });
  return (
    <nav className="actions" aria-label="Pages">
      <small className="apart">
        {total > PAGE_SIZE && `${first.toLocaleString("en")}–${last.toLocaleString("en")} of `}
        {countOf(total, "row")}
      </small>
      {total > PAGE_SIZE && (
        <>
          <button type="button" {...turn(page - 1)} disabled={page === 1}>
            <ChevronLeft size={16} aria-hidden="true" />
            Earlier
          </button>
          <select aria-label="Page" value={page} onChange={({ target }) => turnTo(Number(target.value))}>
            {Array.from({ length: pageOf(total) }, (_, at) => at + 1).map((number) => (
              <option key={number}>{number}</option>
            ))}
          </select>
          <button type="button" {...turn(page + 1)} disabled={last >= total}>
            Later
            <ChevronRight size={16} aria-hidden="true" />
          </button>
        </>
      )}
    </nav>
  );
}
