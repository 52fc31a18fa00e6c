import { useEffect, useLayoutEffect } from "react";
import { paramOf, replaceParams } from "../address.js";
import { useStable } from "../hooks.js";
import { createStore } from "../store.js";

/**
 * The keys of the selected nodes, steps, notes and edges. The canvas, the inspector, the run's panel and every command
 * read this, and keep no copy. `reveals` counts the requests to bring it into view.
 */
export const selection = createStore({ keys: [], reveals: 0, isUntouched: false });

export const select = (keys, { isUntouched = false } = {}) => selection.set({ keys, isUntouched });
export const reveal = (key) => selection.set({ keys: key ? [key] : [], reveals: selection.get().reveals + 1 });

/** The key of what is selected, if that is one thing. */
export const onlyKey = ({ keys }) => (keys.length === 1 ? keys[0] : "");

export const everyCard = (cards) => cards.flatMap((card) => [card, ...everyCard(card.steps ?? [])]);
export const keysIn = ({ nodes, notes, edges }) => [...everyCard(nodes), ...notes, ...edges].map(({ key }) => key);
export const cardWith = (picture, name, value) => everyCard(picture.nodes).find((card) => card[name] === value);

export function useSelectedCard(picture) {
  return cardWith(picture, "key", selection.use(onlyKey));
}

/** A canvas begins with the node that the address names, and keeps the address up to date. */
export function useSelectionInAddress(picture) {
  const restore = useStable(() => select([cardWith(picture, "id", paramOf("node"))?.key].filter(Boolean)));
  useLayoutEffect(() => {
    restore();
    addEventListener("popstate", restore);
    return () => removeEventListener("popstate", restore);
  }, [restore]);
  const id = useSelectedCard(picture)?.id;
  useEffect(() => {
    if (id === cardWith(picture, "key", onlyKey(selection.get()))?.id) replaceParams({ node: id });
  }, [id, picture]);
}
