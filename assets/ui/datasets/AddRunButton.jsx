/** Adding one run to a dataset. */
import { ListPlus } from "lucide-react";
import { useState } from "react";
import { notify } from "../Notice.jsx";
import { call, useResource } from "./client.js";
import { FormDialog, Select } from "./dialogs.jsx";

export function AddRunButton({ run, flow }) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <button type="button" className="button" aria-label="Add to a dataset" onClick={() => setIsOpen(true)}>
        <ListPlus size={16} aria-hidden="true" />
        <span className="optional">Add to a dataset</span>
      </button>
      {isOpen && <AddRunDialog {...{ run, flow }} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function AddRunDialog({ run, flow, onClose }) {
  const every = useResource(`/datasets?flow=${flow}`).value ?? [];
  const project = useResource("/flows").value?.find(({ id }) => id === flow)?.project;
  const fitting = every.filter((one) => one.project === project && [null, flow].includes(one.flow));
  const send = async ({ dataset }) => {
    const { name, added } = await call("POST", `/runs/${run}/example`, { dataset: dataset || null });
    notify(added ? `Added to “${name}”.` : `“${name}” has this run already.`);
  };
  const options = [["", "This flow’s dataset of runs"], ...fitting.map(({ id, name }) => [id, name])];
  return (
    <FormDialog heading="Add this run to a dataset" action="Add" onSend={send} onClose={onClose}>
      <p className="muted">Its input becomes an example, with what it said as the expected answer.</p>
      <Select label="Dataset" name="dataset" options={options} data-autofocus />
    </FormDialog>
  );
}
