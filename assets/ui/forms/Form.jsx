import { useEffect, useRef } from "react";

/** Sends its fields as an object, with the `action` of the button that was pressed. */
export function Form({ onSend, children }) {
  const submit = (event) => {
    event.preventDefault();
    onSend(Object.fromEntries(new FormData(event.currentTarget, event.nativeEvent.submitter)));
  };
  // The next request may appear under the pointer between the two halves of a double click.
  const ignoreRepeat = (event) => event.detail > 1 && event.target.closest("[type=submit]") && event.preventDefault();
  return (
    <form className="stack" onSubmit={submit} onClickCapture={ignoreRepeat}>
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
