import { X } from "lucide-react";
import { useEffect } from "react";
import { useStable } from "./hooks.js";

const SHOWN_MS = 5000;

/** An error stays until it is dismissed. */
export function Notice({ text, isError, onDismiss }) {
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
