/** The actions behind the canvas's commands and buttons. */
import { useReactFlow } from "@xyflow/react";
import { useEffect, useRef } from "react";
import { useStableCallback } from "../hooks.js";
import { autoLayout } from "./alignment.js";
import { flattenCards, select, selection, singleKey } from "./selection.js";

const CARD = { width: 224, height: 100 };
const GAP = 64;

/** Actions on the selection, and helpers that choose a position where no pointer gives one. */
export function useCanvasActions({ graph, edit, container, viewport }) {
  const flow = useReactFlow();
  const lastPointer = useRef(null);

  const selectedOf = (parts) => parts.map(({ key }) => key).filter((key) => selection.get().keys.includes(key));
  const selectedNodeKeys = () => selectedOf([...flattenCards(graph.nodes), ...graph.notes]);
  const freePosition = () => {
    const { left, top, width, height } = container.current.getBoundingClientRect();
    const { x, y } = flow.screenToFlowPosition({ x: left + width / 2, y: top + height / 3 });
    return freePositionNear(flow, x - CARD.width / 2, y - 26, [0, 1, -1]);
  };
  const focus = (id) =>
    container.current.querySelector(`.react-flow__node[data-id="${CSS.escape(id)}"]`)?.focus({ preventScroll: true });

  const backToCanvas = useStableCallback((event) => {
    if (event.key !== "Escape" || event.defaultPrevented || !event.target.closest?.(".inspector, .note-card")) return;
    if (event.target.closest("dialog")) return;
    event.target.blur();
    focus(singleKey(selection.get()));
  });
  useEffect(() => {
    document.addEventListener("keydown", backToCanvas);
    return () => document.removeEventListener("keydown", backToCanvas);
  }, [backToCanvas]);

  return {
    edit,
    selectedNodeKeys,
    freePosition,
    fit: viewport.fit,
    trackPointer({ type, clientX: x, clientY: y }) {
      lastPointer.current = type === "pointerleave" ? null : { x, y };
    },
    pointerPosition() {
      const point = lastPointer.current && flow.screenToFlowPosition(lastPointer.current);
      return point ? [Math.round(point.x), Math.round(point.y)] : freePosition();
    },
    positionAfter(id) {
      const node = id && flow.getNode(id);
      return node?.measured
        ? freePositionNear(flow, node.position.x + node.measured.width + GAP, node.position.y, [0])
        : freePosition();
    },
    /** Whether End, with no edge yet, stands where the node after this one would. It then has to make way. */
    isEndNextTo(id) {
      const { position, measured } = flow.getNode(id);
      if (!measured || graph.edges.some(({ target }) => target === "end")) return false;
      const found = flow.getIntersectingNodes({ x: position.x + measured.width + GAP, y: position.y, ...CARD });
      return found.length === 1 && found[0].id === "end";
    },
    insertionAfter(id) {
      const { position, measured } = flow.getNode(id);
      return { position: [position.x + measured.width + GAP, position.y].map(Math.round), room: CARD.width + GAP };
    },
    goTo(id) {
      select([id]);
      viewport.reveal(id, { isClose: true });
      requestAnimationFrame(() => focus(id)); // until it is selected, it may be hidden
    },
    addNote: () => edit({ op: "note", position: freePosition() }),
    selectAll: () => select([...graph.nodes, ...graph.notes].map(({ key }) => key)),
    duplicate: () =>
      selectedNodeKeys().length && edit({ op: "duplicate", nodes: selectedNodeKeys(), position: freePosition() }),
    remove() {
      const [nodes, edges] = [selectedNodeKeys(), selectedOf(graph.edges)];
      if (nodes.length || edges.length) edit({ op: "delete", nodes, edges });
    },
    tidy() {
      edit({ op: "arrange", positions: autoLayout(flow.getNodes(), graph.edges) });
      viewport.fitAfterNextChange();
    },
  };
}

/** The first position near x and y at which a new card overlaps no other. */
function freePositionNear(flow, x, y, columns) {
  for (let row = 0; ; row += 1) {
    for (const column of columns) {
      const corner = { x: Math.round(x + column * (CARD.width + 48)), y: Math.round(y + row * (CARD.height + 32)) };
      if (!flow.getIntersectingNodes({ ...corner, ...CARD }).length) return [corner.x, corner.y];
    }
  }
}
