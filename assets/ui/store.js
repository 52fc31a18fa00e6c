import { useSyncExternalStore } from "react";

/** State outside React. `use` redraws a component only when the part that it selects has changed. */
export function createStore(initial) {
  let state = initial;
  const listeners = new Set();
  const subscribe = (listener) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    get: () => state,
    set(changes) {
      state = { ...state, ...changes };
      for (const listener of listeners) listener();
    },
    subscribe,
    use: (select) => useSyncExternalStore(subscribe, () => select(state)),
  };
}

/** The tab's storage, which outlives a reload. */
export const session = {
  read: (key) => JSON.parse(globalThis.sessionStorage?.getItem(key) ?? "null"),
  write(key, value) {
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // Too large to keep over a reload. It is still in memory.
    }
  },
};
