import { useEffect, useRef } from "react";
import { keysOf } from "../commands/registry.js";
import { afterEdits } from "../editor/actions.js";

/** Sends its fields as an object, with the `action` of the button that was pressed, and if it `usesDraft` the `version`. */
export function Form({ usesDraft, onSend, children }) {
  const submit = (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.currentTarget, event.nativeEvent.submitter));
    if (usesDraft) afterEdits((version) => onSend({ ...fields, version: String(version) }), { keeps: true });
    else onSend(fields);
  };
  // The keys that run a flow from the canvas also do in its dialog. No other form has them: it could be an approval.
  const runOnKeys = (event) => {
    if (keysOf(event) !== "mod+enter" || event.repeat) return;
    event.preventDefault();
    event.currentTarget.querySelector("button.primary")?.click();
  };
  return (
    <form className="stack" onSubmit={submit} onKeyDown={usesDraft ? runOnKeys : undefined}>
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
