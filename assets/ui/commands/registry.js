import { useEffect } from "react";
import { useStable } from "../hooks.js";

/**
 * A command has a `title` and a `run`, and may have `keys`, a `group`, and more `words` to be found by. Any button or
 * link with `data-command` is one too.
 */
const sources = new Set();

export function useCommands(list) {
  const source = useStable(list);
  useEffect(() => {
    sources.add(source);
    return () => sources.delete(source);
  }, [source]);
}

export function allCommands() {
  const marked = [...document.querySelectorAll("[data-command]:not(:disabled)")].map((element) => ({
    title: element.dataset.command,
    keys: element.dataset.keys,
    run: () => element.click(),
  }));
  return [...[...sources].flatMap((source) => source()), ...marked];
}

/** Opens the palette on one group, or on everything. */
export const openPalette = (group) => document.dispatchEvent(new CustomEvent("palette", { detail: group }));

export const isBusyWithText = ({ target }) => Boolean(target.closest?.("input:not([type=checkbox]), textarea, dialog"));

/** In a form, a key alone is never a shortcut: whoever types there may believe that they are in a field. */
export const isInForm = ({ target }) => Boolean(target.closest?.("input, select, .inspector, .note-card"));

export function keysOf({ key = "", ctrlKey, metaKey, shiftKey, altKey }) {
  const isShifted = shiftKey && /^([a-z]|.{2,})$/i.test(key); // "?" needs Shift on some keyboards, and "/" on others
  return [(ctrlKey || metaKey) && "mod", altKey && "alt", isShifted && "shift", key.toLowerCase()]
    .filter(Boolean)
    .join("+");
}
