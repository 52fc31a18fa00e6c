import { useEffect } from "react";
import { useStable } from "../hooks.js";

export function useShortcuts({ isEditable, undo, redo, deleteSelection }) {
  const onKeyDown = useStable((event) => {
    if (!isEditable || event.target.closest?.("input, textarea, select, dialog, [popover]")) return;
    const key = event.key.toLowerCase();
    const action =
      event.ctrlKey || event.metaKey
        ? { z: event.shiftKey ? redo : undo, y: redo }[key]
        : { delete: deleteSelection, backspace: deleteSelection }[key];
    if (action) {
      event.preventDefault();
      action();
    }
  });
  useEffect(() => {
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  }, [onKeyDown]);
}
