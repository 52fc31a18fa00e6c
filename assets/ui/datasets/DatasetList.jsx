/** The page that lists the datasets. */
import { Plus, Table2, Upload, Workflow } from "lucide-react";
import { useRef, useState } from "react";
import { Link, useNavigate } from "react-router";
import { useTableDrop } from "../forms/FilePicker.jsx";
import { TimeAgo } from "../TimeAgo.jsx";
import { replaceParams, useParam } from "../url.js";
import { countOf } from "./cells.js";
import { call, sendTable, useAction, useResource } from "./client.js";
import { CollectDialog, ErrorMessage, NameDialog } from "./dialogs.jsx";
import { TableInput } from "./Toolbar.jsx";

/** Gives the function that opens a dataset, whose page then says what was added to it. */
export function useOpenDataset() {
  const navigate = useNavigate();
  return (added) => navigate(`/datasets/${added.id}`, { state: { added } });
}

/** `projects` are those to which a dataset can be added, with "" for none. Its child is the loading view. */
export function DatasetList({ projects, revision, children }) {
  const navigate = useNavigate();
  const open = useOpenDataset();
  const input = useRef(null);
  const [dialog, setDialog] = useState("");
  const { value, error } = useResource("/datasets", revision);
  const upload = useAction();
  const chosen = useParam("project");
  const project = projects.includes(chosen) ? chosen : (projects[0] ?? "");
  const datasets = value?.filter((dataset) => !project || dataset.project === project);

  const importFile = (file) => upload.perform(() => sendTable("/datasets", file, { project }).then(open));
  const create = async (name) => {
    const { id } = await call("POST", `/datasets?${new URLSearchParams({ name, project, empty: "true" })}`);
    navigate(`/datasets/${id}`);
  };
  const onClose = () => setDialog("");
  useTableDrop(importFile, "Drop a table to make a dataset of it");
  return (
    <main className="page close datasets">
      <header>
        <h1>Datasets</h1>
        <div className="actions">
          <button type="button" className="button" onClick={() => setDialog("new")}>
            <Plus size={16} aria-hidden="true" />
            New
          </button>
          <button type="button" className="button" onClick={() => setDialog("collect")}>
            <Workflow size={16} aria-hidden="true" />
            From a flow
          </button>
          <button type="button" className="button primary" onClick={() => input.current.click()}>
            <Upload size={16} aria-hidden="true" />
            {upload.isBusy ? "Importing…" : "Import a file"}
          </button>
        </div>
        <TableInput ref={input} onFile={importFile} />
      </header>
      {projects.some(Boolean) && (
        <div className="project-bar">
          <select
            aria-label="Project"
            value={project}
            onChange={({ target }) => replaceParams({ project: target.value })}
          >
            {projects.map((name) => (
              <option key={name} value={name}>
                {name || "All projects"}
              </option>
            ))}
          </select>
        </div>
      )}
      <ErrorMessage text={upload.error || (error?.status || !value ? error?.message : "")} />
      {datasets ? <Entries datasets={datasets} /> : !error && children}
      {dialog === "new" && <NameDialog heading="New dataset" action="Create" onSend={create} onClose={onClose} />}
      {dialog === "collect" && <CollectDialog onAdded={open} onClose={onClose} />}
    </main>
  );
}

function Entries({ datasets }) {
  if (!datasets.length)
    return (
      <div className="empty">
        <Table2 size={28} aria-hidden="true" />
        <h2>No datasets yet</h2>
        <p>A dataset is a table of examples, on which you can tell whether a change made a flow better.</p>
        <p>Import a CSV or Excel file, or collect what approvers have corrected in a flow.</p>
      </div>
    );
  return (
    <ul className="list" aria-label="Datasets">
      {datasets.map(({ id, name, project, rows, columns, updated }) => (
        <li key={id}>
          <Link to={`/datasets/${id}`}>
            <span className="kind-icon" data-kind="map">
              <Table2 size={16} aria-hidden="true" />
            </span>
            <div>
              <strong>{name}</strong>
              <p>
                {countOf(rows, "row")} · {columns.slice(0, 20).join(", ")}
              </p>
            </div>
            {project && <span className="tag">{project}</span>}
            <small>
              <TimeAgo time={updated} />
            </small>
          </Link>
        </li>
      ))}
    </ul>
  );
}
