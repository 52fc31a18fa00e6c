import { useCallback, useLayoutEffect, useRef } from "react";

/** A function that keeps its identity, and calls whichever `callback` was rendered last. */
export function useStable(callback) {
  const latest = useRef(callback);
  useLayoutEffect(() => {
    latest.current = callback;
  });
  return useCallback((...args) => latest.current?.(...args), []);
}
