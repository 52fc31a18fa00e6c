/** A canvas's transient display state: the drop target, alignment guides and row counts. */
import { useSyncExternalStore } from "react";
import { qualifiedId } from "../run/fold.js";

/** Creates the store. It is outside React, so that a change renders two nodes and not all. */
export function createOverlayStore() {
  let overlays = { spot: null };
  const listeners = new Set();
  return {
    get: () => overlays,
    set(changes) {
      if (Object.entries(changes).every(([name, value]) => JSON.stringify(value) === JSON.stringify(overlays[name])))
        return;
      overlays = { ...overlays, ...changes };
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** Selects a part of the overlay store. */
export const useOverlay = (overlays, select) => useSyncExternalStore(overlays.subscribe, () => select(overlays.get()));

/** The share of a table's rows that left by a port, as a label. Undefined unless a batch is shown. */
export function useRowShare(overlays, within, node, port) {
  return useOverlay(overlays, ({ portCounts }) => {
    if (!portCounts?.["start:out"]) return undefined;
    const count = portCounts[`${qualifiedId(within, node)}:${port}`] ?? 0;
    return within && node === "start"
      ? undefined
      : `${Math.round((100 * count) / portCounts["start:out"])}% · ${count}`;
  });
}
