import { GripHorizontal } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useStable } from "../hooks.js";
import { useCanvas } from "./context.js";

const TYPING_PAUSE_MS = 300;

export function Note({ id, data: { text: saved } }) {
  const { isEditable, edit } = useCanvas();
  const [typed, setTyped] = useState(null);
  const pending = useRef({ timer: 0, text: null, gesture: "" });

  const save = useStable(() => {
    const { timer, text, gesture } = pending.current;
    clearTimeout(timer);
    pending.current.text = null;
    if (text !== null) edit({ op: "write", id, text, gesture });
  });
  const onChange = ({ target }) => {
    setTyped(target.value);
    clearTimeout(pending.current.timer);
    pending.current = { timer: setTimeout(save, TYPING_PAUSE_MS), text: target.value, gesture: id };
  };
  useEffect(() => {
    if (typed === saved) setTyped(null);
  }, [typed, saved]);
  useEffect(() => {
    window.addEventListener("beforeunload", save);
    return () => window.removeEventListener("beforeunload", save);
  }, [save]);

  return (
    <article className="note-card" aria-label="Note" data-note={id}>
      <GripHorizontal size={14} aria-hidden="true" />
      <textarea
        className="nodrag nowheel"
        aria-label="Note"
        placeholder="Write a note"
        readOnly={!isEditable}
        value={typed ?? saved}
        onChange={onChange}
        onBlur={save}
      />
    </article>
  );
}
