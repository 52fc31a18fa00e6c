/** The outlines, over the canvas, of what other people have selected. They make no card render again. */
/** @import { Other } from "./store.js" */
import { useStore, useStoreApi, ViewportPortal } from "@xyflow/react";
import { useEffect, useLayoutEffect, useMemo, useState } from "react";
import { flattenCards, select } from "../canvas/selection.js";
import { draft } from "../editor/draft.js";
import { presence } from "./store.js";

/** Outlines each node, step and note that another page has selected, and shows the page whose avatar was clicked. */
export function Outlines({ graph, viewport }) {
  const { others, goal } = presence.use((state) => state);
  const [trail] = useState(() => draft.get().view?.trail ?? ""); // each sub-flow gets a canvas of its own
  const isAlone = !others.length;
  const holders = useMemo(() => (isAlone ? new Map() : holdersIn(graph)), [graph, isAlone]);

  const followed = others.find(({ id }) => id === goal);
  const { isFitted, reveal, fit } = viewport;
  useEffect(() => {
    if (!isFitted || followed?.trail !== trail) return;
    presence.set({ goal: "" });
    const key = followed.keys.find((key) => holders.has(key));
    if (!key) return void fit();
    select([key]);
    reveal(key, { isClose: true });
  }, [followed, trail, holders, isFitted, reveal, fit]);

  const marks = others.flatMap((other) =>
    keysAt(trail, other)
      .filter((key) => holders.has(key))
      .map((key, position) => ({ ...other, key, isNamed: position === 0 })),
  );
  const byKey = Map.groupBy(marks, ({ key }) => key);
  if (!byKey.size) return null;
  return (
    <Layer>
      {[...byKey].map(([key, here]) => (
        <Outline key={key} nodeKey={key} holder={holders.get(key)} marks={here} />
      ))}
    </Layer>
  );
}

/** For each key on the canvas, that of the top-level node which is or holds it. */
const holdersIn = ({ nodes, notes }) =>
  new Map([...nodes, ...notes].flatMap((top) => flattenCards([top]).map(({ key }) => [key, top.key])));

/**
 * What stands for another page on the canvas at `trail`: its selection, or the node that leads to its sub-flow.
 * @param {string} trail
 * @param {Other} other
 */
function keysAt(trail, other) {
  if (other.trail === trail) return other.keys;
  const prefix = trail && `${trail}/`;
  if (other.trail.startsWith(prefix)) return [other.trail.slice(prefix.length).split("/")[0]];
  return other.keys.filter((key) => key.startsWith("~")); // two nodes may lead to one sub-flow, but each has a Start
}

/** The layer that moves with the canvas. It tells the styles the zoom, so that names keep their size. */
function Layer({ children }) {
  const zoom = useStore(({ transform }) => transform[2]);
  return (
    <ViewportPortal>
      <div className="presence-layer" style={/** @type {any} */ ({ "--zoom": zoom })}>
        {children}
      </div>
    </ViewportPortal>
  );
}

/** The outline of one node, with the names of those whose selection starts there. */
function Outline({ nodeKey, holder, marks }) {
  const node = useStore(({ nodeLookup }) => nodeLookup.get(holder));
  const store = useStoreApi();
  const [stepBox, setStepBox] = useState(null);
  const { measured, data } = node ?? {};
  // React Flow knows only where the frame is. A step's place in it changes with the frame's size or content.
  useLayoutEffect(() => {
    setStepBox(nodeKey !== holder && measured && data ? boxWithinNode(store.getState(), nodeKey) : null);
  }, [nodeKey, holder, measured, data, store]);
  if (!measured?.width) return null;
  const { left, top, width, height } = stepBox ?? { left: 0, top: 0, ...measured };
  const translate = `${node.position.x + left}px ${node.position.y + top}px`;
  const named = marks.filter(({ isNamed }) => isNamed);
  return (
    <div className="presence-outline" data-colour={marks[0].colour} style={{ translate, width, height }}>
      <span>
        {named.map(({ id, label, colour }) => (
          <b key={id} data-colour={colour}>
            {label}
          </b>
        ))}
      </span>
    </div>
  );
}

/** A nested step's box within its top-level node, or null if it is not drawn. */
function boxWithinNode({ domNode, transform: [, , zoom] }, key) {
  const step = domNode?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const [box, frame] = [step, step?.closest(".react-flow__node")].map((element) => element?.getBoundingClientRect());
  if (!box?.width) return null;
  const [left, top] = [(box.left - frame.left) / zoom, (box.top - frame.top) / zoom];
  return { left, top, width: box.width / zoom, height: box.height / zoom };
}
