import { X } from "lucide-react";
import { useEffect } from "react";
import { useStable } from "./hooks.js";
import { createStore } from "./store.js";

const SHOWN_MS = 5000;

const own = createStore({ text: "", isError: false });

/** A notice that comes from the page itself, and so needs no connection. */
export const notify = (text, isError = false) => own.set({ text, isError });

/** Puts a passing notice in the place of one that is no longer true, if that is still shown. */
export const replaceNotice = (old, text) => own.get().text === old && notify(text);

/** The server's notice and the page's. An error stays until it is dismissed. */
export function Notice({ text, isError, onDismiss }) {
  const mine = own.use((state) => state);
  useEffect(() => () => notify(""), []);
  return (
    <div className="notices">
      <Message text={text} isError={isError} onDismiss={onDismiss} />
      <Message {...mine} onDismiss={() => notify("")} />
    </div>
  );
}

function Message({ text, isError, onDismiss }) {
  const dismiss = useStable(() => onDismiss());
  useEffect(() => {
    if (!text || isError) return undefined;
    const timer = setTimeout(dismiss, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [text, isError, dismiss]);
  if (!text) return null;
  return (
    <div className={isError ? "notice error" : "notice"} role={isError ? "alert" : "status"}>
      <p>{text}</p>
      <button type="button" aria-label="Dismiss" onClick={dismiss}>
        <X size={16} aria-hidden="true" />
      </button>
    </div>
  );
}
