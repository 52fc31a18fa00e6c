/** The Evaluate dialog's input for another model to compare the draft with. */
import { useState } from "react";
import { draft } from "../editor/draft.js";
import { ModelPicker } from "../forms/ModelPicker.jsx";

/** A small form of its own, so that Enter adds the model and starts nothing. */
export function ModelNameInput({ onName }) {
  const [name, setName] = useState("");
  const flow = draft.use((state) => state.flow);
  const submit = (event) => {
    event.preventDefault();
    onName(name);
  };
  return (
    <form className="line" onSubmit={submit}>
      <ModelPicker flow={flow} aria-label="Model" required value={name} onText={setName} onPick={onName} />
      <button type="submit" className="button">
        Add the model
      </button>
    </form>
  );
}
