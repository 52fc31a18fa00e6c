import { GripHorizontal } from "lucide-react";
import { Refusal } from "../editor/Refusal.jsx";
import { useText } from "../editor/texts.js";
import { useCanvas } from "./context.js";

export function Note({ id, data: { text: stored } }) {
  const { isEditable } = useCanvas();
  const typed = useText(id, stored, "A note", (text) => ({ action: "note", content: { id, text } }));
  return (
    <article className="note-card" aria-label="Note" data-key={id}>
      <GripHorizontal size={14} aria-hidden="true" />
      <textarea
        className="nodrag nowheel"
        aria-label="Note"
        placeholder="Write a note"
        readOnly={!isEditable}
        value={typed.text}
        onChange={({ target }) => typed.type(target.value)}
        onBlur={typed.finish}
      />
      {typed.refusal && <Refusal typed={typed} stored={stored} />}
    </article>
  );
}
