/** The heading of a dataset's page, with what can be done to the whole dataset. */
import {
  Columns3,
  Download as DownloadIcon,
  Ellipsis,
  Gauge,
  Pencil,
  Plus,
  Rows3,
  Trash2,
  Upload,
  Workflow,
} from "lucide-react";
import { useRef, useState } from "react";
import { Link, useNavigate } from "react-router";
import { Download } from "../Download.jsx";
import { Popover } from "../Popover.jsx";
import { useResource } from "./client.js";
import { FormDialog, Select } from "./dialogs.jsx";
import { MenuItem } from "./Grid.jsx";

const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines" };

const evaluationPath = (flow, dataset) => `/flows/${flow}?panel=evaluations&evaluate=${dataset.id}`;

export function Toolbar({ dataset, isSaving, actions }) {
  const input = useRef(null);
  const [isChoosingFlow, setIsChoosingFlow] = useState(false);
  const evaluate = (
    <>
      <Gauge size={16} aria-hidden="true" />
      Evaluate
    </>
  );
  return (
    <header>
      <h1>{dataset.name}</h1>
      {isSaving && <small>Saving…</small>}
      {dataset.project && <span className="tag">{dataset.project}</span>}
      <div className="actions">
        <Popover className="button">
          <span>
            <Plus size={16} aria-hidden="true" />
            Add
          </span>
          <MenuItem icon={Rows3} onClick={actions.addRow}>
            An empty row
          </MenuItem>
          <MenuItem icon={Upload} onClick={() => input.current.click()}>
            Rows from a file
          </MenuItem>
          <MenuItem icon={Workflow} onClick={actions.collect}>
            Rows from a flow
          </MenuItem>
          <MenuItem icon={Columns3} onClick={actions.addColumn}>
            A column
          </MenuItem>
        </Popover>
        <TableInput ref={input} onFile={actions.addFile} />
        <Popover className="button">
          <span>
            <DownloadIcon size={16} aria-hidden="true" />
            Download
          </span>
          {Object.entries(FORMATS).map(([form, label]) => (
            <Download key={form} className="quiet" path={`/api/datasets/${dataset.id}/export?as=${form}`}>
              {label}
            </Download>
          ))}
        </Popover>
        {dataset.flow ? (
          <Link className="button primary" to={evaluationPath(dataset.flow, dataset)}>
            {evaluate}
          </Link>
        ) : (
          <button type="button" className="button primary" onClick={() => setIsChoosingFlow(true)}>
            {evaluate}
          </button>
        )}
        <Popover className="button quiet square" label="More">
          <Ellipsis size={16} aria-hidden="true" />
          <MenuItem icon={Pencil} onClick={actions.rename}>
            Rename the dataset
          </MenuItem>
          <MenuItem icon={Trash2} onClick={actions.remove}>
            Delete the dataset
          </MenuItem>
        </Popover>
      </div>
      {isChoosingFlow && <FlowDialog dataset={dataset} onClose={() => setIsChoosingFlow(false)} />}
    </header>
  );
}

/** The hidden input that a button opens to choose a table. */
export function TableInput({ ref, onFile }) {
  const pick = ({ target }) => {
    for (const file of target.files) onFile(file);
    target.value = "";
  };
  return <input ref={ref} type="file" hidden onChange={pick} />;
}

function FlowDialog({ dataset, onClose }) {
  const navigate = useNavigate();
  const flows = useResource("/flows").value?.filter(({ project }) => [null, project].includes(dataset.project));
  const open = async ({ flow }) => navigate(evaluationPath(flow, dataset));
  return (
    <FormDialog heading="Which flow do you want to evaluate?" action="Continue" onSend={open} onClose={onClose}>
      {flows?.length === 0 && <p className="callout">There is no flow that can use this dataset yet.</p>}
      <Select
        label="Flow"
        name="flow"
        required
        options={flows?.map(({ id, name }) => [id, name]) ?? []}
        data-autofocus
      />
    </FormDialog>
  );
}
