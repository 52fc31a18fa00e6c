import { useEffect, useRef } from "react";
import { afterEdits } from "../editor/actions.js";

/** Sends its fields as an object, with the `action` of the button that was pressed, and if it `usesDraft` the `version`. */
export function Form({ usesDraft, onSend, children }) {
  const submit = (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.currentTarget, event.nativeEvent.submitter));
    if (usesDraft) afterEdits((version) => onSend({ ...fields, version: String(version) }), { keeps: true });
    else onSend(fields);
  };
  return (
    <form className="stack" onSubmit={submit}>
      {children}
    </form>
  );
}

/** Sends its fields whenever one has changed, and typing has paused. */
export function Filters({ onSend, children }) {
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);
  const send = ({ currentTarget: form, target }) => {
    clearTimeout(timer.current);
    timer.current = setTimeout(
      () => onSend(Object.fromEntries(new FormData(form))),
      target.type === "search" ? 250 : 0,
    );
  };
  return (
    <form className="filters" onChange={send} onSubmit={(event) => event.preventDefault()}>
      {children}
    </form>
  );
}
