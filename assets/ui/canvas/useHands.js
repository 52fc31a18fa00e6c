import { useReactFlow } from "@xyflow/react";
import { useEffect, useRef } from "react";
import { useStable } from "../hooks.js";
import { tidied } from "./arranging.js";
import { everyCard, onlyKey, select, selection } from "./selection.js";

const CARD = { width: 224, height: 100 };
const GAP = 64;

/** What commands do to the canvas, where a gesture would have said where and to what. */
export function useHands({ picture, edit, surface, viewport }) {
  const flow = useReactFlow();
  const lastPointer = useRef(null);

  const selectedOf = (parts) => parts.map(({ key }) => key).filter((key) => selection.get().keys.includes(key));
  const chosen = () => selectedOf([...everyCard(picture.nodes), ...picture.notes]);
  const freeCorner = () => {
    const { left, top, width, height } = surface.current.getBoundingClientRect();
    const { x, y } = flow.screenToFlowPosition({ x: left + width / 2, y: top + height / 3 });
    return freeCornerNear(flow, x - CARD.width / 2, y - 26, [0, 1, -1]);
  };
  const focus = (id) =>
    surface.current.querySelector(`.react-flow__node[data-id="${CSS.escape(id)}"]`)?.focus({ preventScroll: true });

  const backToCanvas = useStable((event) => {
    if (event.key !== "Escape" || event.defaultPrevented || !event.target.closest?.(".inspector, .note-card")) return;
    event.target.blur();
    focus(onlyKey(selection.get()));
  });
  useEffect(() => {
    document.addEventListener("keydown", backToCanvas);
    return () => document.removeEventListener("keydown", backToCanvas);
  }, [backToCanvas]);

  return {
    edit,
    chosen,
    freeCorner,
    fit: viewport.fit,
    track({ type, clientX: x, clientY: y }) {
      lastPointer.current = type === "pointerleave" ? null : { x, y };
    },
    pointer() {
      const point = lastPointer.current && flow.screenToFlowPosition(lastPointer.current);
      return point ? [Math.round(point.x), Math.round(point.y)] : freeCorner();
    },
    cornerAfter(id) {
      const node = id && flow.getNode(id);
      return node?.measured
        ? freeCornerNear(flow, node.position.x + node.measured.width + GAP, node.position.y, [0])
        : freeCorner();
    },
    roomAfter(id) {
      const { position, measured } = flow.getNode(id);
      return { position: [position.x + measured.width + GAP, position.y].map(Math.round), room: CARD.width + GAP };
    },
    goTo(id) {
      select([id]);
      viewport.reveal(id, { isClose: true });
      requestAnimationFrame(() => focus(id)); // until it is selected, it may be hidden
    },
    addNote: () => edit({ op: "note", position: freeCorner() }),
    selectAll: () => select([...picture.nodes, ...picture.notes].map(({ key }) => key)),
    duplicate: () => chosen().length && edit({ op: "duplicate", nodes: chosen(), position: freeCorner() }),
    remove() {
      const [nodes, edges] = [chosen(), selectedOf(picture.edges)];
      if (nodes.length || edges.length) edit({ op: "delete", nodes, edges });
    },
    tidy() {
      edit({ op: "arrange", positions: tidied(flow.getNodes(), picture.edges) });
      viewport.fitNextPicture();
    },
  };
}

function freeCornerNear(flow, x, y, columns) {
  for (let row = 0; ; row += 1) {
    for (const column of columns) {
      const corner = { x: Math.round(x + column * (CARD.width + 48)), y: Math.round(y + row * (CARD.height + 32)) };
      if (!flow.getIntersectingNodes({ ...corner, ...CARD }).length) return [corner.x, corner.y];
    }
  }
}
