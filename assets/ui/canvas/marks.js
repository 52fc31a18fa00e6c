import { useSyncExternalStore } from "react";
import { placeOf } from "../run/fold.js";

/** Where a drag would land, and its guides. Outside React, so that a change redraws two nodes, not all. */
export function createMarks() {
  let marks = { spot: null };
  const listeners = new Set();
  return {
    get: () => marks,
    set(changes) {
      if (Object.entries(changes).every(([name, value]) => JSON.stringify(value) === JSON.stringify(marks[name])))
        return;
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

/** Of a table's rows, how many left by this port. Undefined unless a table run is shown. */
export function useShare(marks, within, node, port) {
  return useMark(marks, ({ routes }) => {
    if (!routes?.["start:out"]) return undefined;
    const count = routes[`${placeOf(within, node)}:${port}`] ?? 0;
    return within && node === "start" ? undefined : `${Math.round((100 * count) / routes["start:out"])}% · ${count}`;
  });
}
