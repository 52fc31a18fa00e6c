import { useSyncExternalStore } from "react";
import { useLocation } from "react-router";
import { createStore } from "./store.js";

const replacements = createStore({}); // the browser tells nobody of these

export const paramOf = (name) => new URLSearchParams(location.search).get(name) ?? "";

/** This page's address, with these query parameters changed. An empty one is left out. */
export function addressWith(params) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(params)) value ? query.set(name, value) : query.delete(name);
  return location.pathname + (query.size ? `?${query}` : "");
}

/** Notes what is being looked at, for Back, a reload and a copied link. The page does not load again. */
export function replaceParams(params) {
  const address = addressWith(params);
  if (address === location.pathname + location.search) return;
  history.replaceState(history.state, "", address);
  replacements.set({});
}

/** A query parameter, for a component that follows it. */
export function useParam(name) {
  useLocation();
  return useSyncExternalStore(
    replacements.subscribe,
    () => paramOf(name),
    () => "",
  );
}
