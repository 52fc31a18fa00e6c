import { useSyncExternalStore } from "react";

/** What is selected, and where a drag would land. Outside React, so that a change redraws two nodes, not all. */
export function createMarks() {
  let marks = { selected: "", spot: null };
  const listeners = new Set();
  return {
    get: () => marks,
    set(changes) {
      marks = { ...marks, ...changes };
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export const useMark = (marks, select) => useSyncExternalStore(marks.subscribe, () => select(marks.get()));
